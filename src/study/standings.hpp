/// The methods' values on each metric and score, over many inputs; and the least set of scores, which rests on them.
#pragma once

#include "incompat/study/summary.hpp"
#include "study/data_set_scores.hpp"
#include "study/least_set.hpp"

namespace incompat::detail {

/// Each method's value on each input, which is NaN where it has none.
struct ValuesOnScore {
  std::string score;
  bool higher_is_better = false;
  std::map<std::string, Vector> methods{};
};

class Standings {
 public:
  void add(const InputResult& result);
  [[nodiscard]] std::vector<ValuesOnScore> values() const;

  /// Fills in the methods, the scores and the least set.
  void summarise(Summary& summary) const;

 private:
  struct MethodScores {
    std::map<std::size_t, double> by_input{};
    std::vector<RecordedInput> records{};  ///< for a score of the data set, until they are reduced to `by_input`
    Index wins = 0;
    bool control = false;
    bool is_yardstick = false;  ///< a control that means something on this score
  };

  /// A score's floor and best on one input, and what that best gets on the others, by their positions here.
  struct Range {
    std::size_t input;
    double floor;
    double best;
    std::vector<std::pair<std::size_t, double>> on_others{};
  };

  /// All that was found on one metric or score.
  struct RankedScores {
    std::string metric;
    bool higher_is_better = false;
    std::map<std::string, MethodScores> methods{};
    std::vector<Range> ranges{};     ///< where it has a signal
    double lead_by_noise = 0;        ///< the lead that the model's noise could give, summed over the inputs
    std::optional<bool> has_room{};  ///< as in ScoreTable

    [[nodiscard]] double direction() const { return higher_is_better ? 1 : -1; }
    [[nodiscard]] Statistics gap_between(const std::string& one, const std::string& other) const;
    [[nodiscard]] std::optional<bool> is_no_better_than_control(const std::string& method) const;
    [[nodiscard]] bool leads_clearly(const std::string& method) const;
    [[nodiscard]] std::vector<MethodSummary> ranked() const;
    void reduce_records();
  };

  std::size_t position_of(const std::string& metric);
  void add(const Ranking& ranking, const InputResult& result);
  void add(const ScoreResult& score, const InputResult& result);
  [[nodiscard]] ScoreTable table_of(const RankedScores& score, const std::vector<const RankedScores*>& all) const;

  std::size_t inputs_ = 0;
  std::vector<std::string> methods_;
  std::vector<RankedScores> rankings_;
  std::vector<ScoreSummary> scores_;
};

}  // namespace incompat::detail

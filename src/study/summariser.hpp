/// The last step: from each input's result to the summary over all of them.
#pragma once

#include <set>

#include "study/tradeoffs/summariser.hpp"

namespace incompat::detail {

/// An index on one input: corrected, with its interval, where it was sampled. It is not clipped at 0, which would bias
/// a mean.
struct IndexValue {
  std::optional<double> value{};  ///< empty where the draws leave it undefined
  std::optional<Estimate> estimate{};
};

struct PairRow {
  std::string first;
  std::string second;
  Verdict verdict;
  bool underdetermined;
  IndexValue index;
  IndexValue relative_index;
  IndexValue pattern_index;
  IndexValue level_share;
};

/// The few numbers that are kept of each input, so that a data set's results need not fit in memory.
struct InputRow {
  std::string name;
  std::optional<Index> target{};
  std::string label{};
  std::vector<PairRow> pairs{};
};

class Summariser {
 public:
  void add(const InputResult& result);

  [[nodiscard]] const std::vector<InputRow>& rows() const { return rows_; }
  [[nodiscard]] Summary summary() const;

 private:
  struct MethodScores {
    std::map<std::size_t, double> by_input{};
    Index wins = 0;
    bool control = false;
    bool is_yardstick = false;  ///< a control that means something on this score
  };

  /// All that was found on one metric or score.
  struct RankedScores {
    std::string metric;
    bool higher_is_better = false;
    std::map<std::string, MethodScores> methods{};

    [[nodiscard]] Statistics gap_between(const std::string& one, const std::string& other) const;
    [[nodiscard]] std::optional<bool> is_no_better_than_control(const std::string& method) const;
    [[nodiscard]] std::vector<MethodSummary> ranked() const;
  };

  void add(const Ranking& ranking, const InputResult& result);

  void add_warning(const std::string& text, const std::string& input);

  TradeoffSummariser tradeoffs_;
  std::vector<WarningSummary> warnings_;
  std::vector<InputRow> rows_;
  std::vector<RankedScores> rankings_;
};

}  // namespace incompat::detail

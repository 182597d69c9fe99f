/// Summarises the ceilings and trade-offs of many inputs. It keeps only a few numbers of each input.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

class TradeoffSummariser {
 public:
  void add(const InputResult& result);

  /// Returns a summary in which only the ceilings and trade-offs are filled in.
  [[nodiscard]] Summary summary() const;

 private:
  using Series = std::vector<double>;

  struct Shares {
    std::string name;
    bool control;
    std::vector<Series> of_scores;
    Series own{};
    Series unavoidable{};
  };

  struct Range {
    std::string score;
    bool higher_is_better;
    Series floors{};
    Series bests{};
    std::vector<Shares> methods{};
  };

  struct Joint {
    std::vector<std::string> scores;
    std::map<Outcome, Index> verdicts{};
    std::map<Certainty, Index> certainties{};
    std::vector<NamedValue> joint_shares{};  ///< by input
    std::optional<Estimate> last_estimate{};
    Matrix frontier_sums{};  ///< a row of two shares for each weighting
    std::vector<Shares> methods{};
    Series rank_agreements{};
  };

  static Shares& shares_for(std::vector<Shares>& methods, const MethodResult& method, std::size_t scores);
  void add(const Ceiling& ceiling, const InputResult& result);
  void add(const Tradeoff& tradeoff, const InputResult& result);
  static TradeoffSummary summary_of(const Joint& joint);

  std::vector<Range> ranges_;
  std::vector<Joint> joints_;
};

}  // namespace incompat::detail

/// What changes between two runs on the same inputs. Each change is the second run's number less the first's, over the
/// inputs on which both runs have it.
///
/// A mean's change gets a paired t-test. A share is a ratio of means, so its change takes its standard error from
/// resampling the inputs, the same ones in both runs. A percentile of 1,000 resamples would give no p under 0.001, and
/// Holm's correction of a large family needs smaller ones.
#pragma once

#include "study/standings.hpp"
#include "study/tradeoff_summariser.hpp"

namespace incompat::detail {

/// A change is clear if Holm's p is under this.
inline constexpr double kClearLevel = 0.05;

enum class Quantity : std::uint8_t { kScore, kShare, kFloor, kBest, kJointShare };

/// A mean of differences, or a difference of shares. What needs two inputs is NaN with one.
struct PairedTest {
  double value = 0;
  double low = NAN;
  double high = NAN;
  double p = NAN;
  double p_holm = NAN;

  [[nodiscard]] bool is_clear() const { return p_holm < kClearLevel; }
};

struct RunChange {
  Quantity quantity;
  std::vector<std::string> scores;  ///< several for a joint share
  std::string method{};
  Index inputs = 0;
  double first = 0;
  double second = 0;
  PairedTest change{};
  bool found = false;  ///< it rests on a best that either run searched for
};

/// Two methods whose means on a score change places. Each lead is positive.
struct SwappedPair {
  std::string ahead_in_first;
  std::string ahead_in_second;
  Index inputs = 0;
  double first_lead = 0;
  double second_lead = 0;
  double p = NAN;  ///< the larger of the two leads', since both must hold
  double p_holm = NAN;

  [[nodiscard]] bool is_clear() const { return p_holm < kClearLevel; }
};

struct MethodOrder {
  std::string score;
  bool higher_is_better = false;
  std::vector<std::string> first{};  ///< best first
  std::vector<std::string> second{};
  Index pairs = 0;  ///< those of two controls are left out
  std::vector<SwappedPair> swaps{};
};

/// The changes are one family in Holm's correction, and the pairs of methods on all scores are another.
struct RunChanges {
  Index inputs = 0;
  std::vector<RunChange> changes{};
  std::vector<MethodOrder> orders{};
  std::array<std::vector<std::string>, 2> own_methods{};  ///< those that only the first or the second run has
  std::array<std::vector<std::string>, 2> own_scores{};
  std::vector<std::string> without_shares{};  ///< scores that have a best, and no shares in one of the runs
};

/// The numbers that a comparison keeps of one run.
struct RunNumbers {
  void add(const InputResult& result) {
    standings.add(result);
    tradeoffs.add(result);
  }

  Standings standings{};
  TradeoffSummariser tradeoffs{};
};

/// Both runs must have been given the same inputs in the same order.
[[nodiscard]] RunChanges changes_between(const RunNumbers& first, const RunNumbers& second);

/// Two runs, and how they differ.
struct RunComparison {
  std::array<std::string, 2> names{};
  std::vector<std::array<std::string, 3>> settings{};  ///< the name of each that differs, and its two values
  std::vector<std::string> other_targets{};            ///< the inputs whose targets differ
  std::vector<std::string> failed{};                   ///< in either run, and so left out
  Index unconfirmed = 0;  ///< the inputs that the records show neither to be the same nor to differ
  RunChanges found{};
};

}  // namespace incompat::detail

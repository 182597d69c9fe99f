/// The numbers that a data set's summary keeps of each input, and the shares that follow from their means.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// A value for each input, by its position. It is NaN where an input has none, and may end before the inputs do.
using ByInput = std::vector<double>;

/// An attribution on some scores. Each is kept as its *rise*: the score less that input's floor.
using Rises = std::vector<ByInput>;

struct KeptResolution {
  Index cells;
  Shape grid;
  bool is_finest;
  Rises rises;
};

struct KeptScore {
  CeilingSummary counts;  ///< with its name, its direction, and how many inputs got what
  ByInput floors{};
  ByInput bests{};
  ByInput spans{};      ///< the best's rise
  ByInput own_spans{};  ///< the same, only where the score has a signal and room
  std::map<std::string, ByInput> methods{};
  std::vector<KeptResolution> resolutions{};
};

struct KeptTradeoff {
  TradeoffSummary counts;  ///< with its scores, and how many inputs got each verdict and certainty
  Rises joint_best{};
  ByInput joint_shares{};
  std::optional<Estimate> last_estimate{};
  std::vector<std::vector<std::array<double, 2>>> frontiers{};  ///< as rises, for each input that has a joint best
  std::vector<KeptResolution> resolutions{};
  std::vector<double> rank_agreements{};
};

struct KeptInputs {
  std::vector<std::string> names;
  std::vector<ShareSummary> methods;  ///< their names, and which are controls
  std::vector<KeptScore> scores;
};

class Resampling;

[[nodiscard]] CeilingSummary summary_of(const KeptScore& score, const KeptInputs& inputs, Resampling& resampling);
[[nodiscard]] TradeoffSummary summary_of(const KeptTradeoff& tradeoff, const KeptInputs& inputs,
                                         Resampling& resampling);

}  // namespace incompat::detail

/// What the steps of one input's study took. Seconds differ from run to run, so these are no part of its result.
#pragma once

#include <chrono>

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

struct StepCost {
  std::string step;      ///< "metric", "method", "score", "search" or "rest"
  std::string method{};  ///< that made the map
  std::string score{};   ///< or the metric

  /// The estimate for this step if no other had run, in which a pass with a gradient counts as `kGradientWork`.
  std::optional<double> passes_alone{};

  Index passes = 0;  ///< a mask that several steps need counts for the first
  double seconds = 0;
};

/// Measures from its construction on.
class CostMeter {
 public:
  explicit CostMeter(const Probe& probe) : probe_(&probe), passes_(probe.forward_passes()) {}

  /// Returns the step with the passes and seconds so far.
  [[nodiscard]] StepCost read(StepCost step) const {
    step.passes = probe_->forward_passes() - passes_;
    step.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    return step;
  }

 private:
  const Probe* probe_;
  Index passes_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace incompat::detail

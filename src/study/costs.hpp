/// What the steps of one input's study took. Seconds differ from run to run, so these are no part of its result.
#pragma once

#include "probe/tape.hpp"
#include "support/calling_thread.hpp"

namespace incompat::detail {

struct StepCost {
  std::string step;      ///< "metric", "method", "score", "search" or "rest"
  std::string method{};  ///< that made the map
  std::string score{};   ///< or the metric

  /// The estimate for this step if no other had run, in which a pass with a gradient counts as `kGradientWork`.
  std::optional<double> passes_alone{};

  Index passes = 0;  ///< a mask that several steps need counts for the first
  Index gradient_passes = 0;
  double seconds = 0;
  bool is_measured = true;  ///< false if the result comes from a folder that did not record its cost
};

/// Measures from its construction on.
class CostMeter {
 public:
  explicit CostMeter(const Probe& probe)
      : probe_(&probe),
        passes_(probe.forward_passes()),
        gradient_passes_(probe.gradient_passes()),
        taped_(taped_passes(probe)),
        replayed_(replayed_passes(probe)) {}

  /// These return the passes so far that no tape holds, and those for which the model was really run.
  [[nodiscard]] Index untaped_passes() const { return passes() - (taped_passes(*probe_) - taped_); }
  [[nodiscard]] Index passes_run() const { return passes() - (replayed_passes(*probe_) - replayed_); }

  /// Returns the step with the passes and seconds so far.
  [[nodiscard]] StepCost read(StepCost step) const {
    step.passes = passes();
    step.gradient_passes = probe_->gradient_passes() - gradient_passes_;
    step.seconds = seconds_of_own_work() - start_;
    return step;
  }

 private:
  [[nodiscard]] Index passes() const { return probe_->forward_passes() - passes_; }

  const Probe* probe_;
  Index passes_;
  Index gradient_passes_;
  Index taped_;
  Index replayed_;
  double start_ = seconds_of_own_work();
};

}  // namespace incompat::detail

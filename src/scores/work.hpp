/// Estimates the forward passes that scores take, for planning and for the progress bar.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// These serve as `ScoreKind::work`. The last two read the options `samples` and `step`.
[[nodiscard]] double no_passes(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] double pass_per_feature(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] double pass_per_sample(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] double pass_per_step(const Probe& probe, const Options& options, const MethodChoice* method);

/// Returns a key made of the score's name and settings, for work that does not depend on the method.
[[nodiscard]] std::string key_of_options(const Options& options, const MethodChoice* method = nullptr);

/// Estimates a score's passes for one attribution. `method` is null for a fixed map.
[[nodiscard]] double work_of(const Probe& probe, const ScoreChoice& score, const MethodChoice* method);

/// Adds up one input's work, and counts shared work once.
class WorkLedger {
 public:
  /// These return the passes that have not been counted under the same key before. A metric's key is its name.
  double add(const std::string& key, double work);
  double add(const Probe& probe, const ScoreChoice& score, const MethodChoice* method);

 private:
  std::map<std::string, double> done_;
};

}  // namespace incompat::detail

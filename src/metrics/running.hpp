/// What a study needs of metrics and scores, beyond the public calls.
#pragma once

#include "attribution/entries.hpp"
#include "incompat/metrics/registry.hpp"

namespace incompat::detail {

/// The registry, with the plain functions of `ProbeOptions::explainers` as methods.
[[nodiscard]] Registry with_explainers(Registry registry, const ProbeOptions& options);

/// A metric's form, and its options with nothing left on "auto".
struct SampledMetric {
  SampledForm form;
  Options options;
};

[[nodiscard]] SampledMetric sample_metric(Probe& probe, const MetricChoice& metric, Index samples);

[[nodiscard]] double work_of(const Probe& probe, const MetricChoice& metric, Index samples);
[[nodiscard]] double work_of(const Probe& probe, const ScoreChoice& score, const MethodChoice* method);

/// The changes in a method's attribution that average_sensitivity measures, one draw in each row.
[[nodiscard]] Rows changes_under_noise(Probe& probe, const Scored& scored);
[[nodiscard]] double work_of_changes(const Probe& probe, const MethodChoice& method);

}  // namespace incompat::detail

/// Runs a metric.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

struct SampledMetric {
  SampledForm form;
  Options options;  ///< with every "auto" settled
};

/// Does what `measure` does, and returns the options in a form that can be run again.
[[nodiscard]] SampledMetric sample_metric(Probe& probe, const MetricChoice& metric, Index samples);

/// Estimates a metric's forward passes.
[[nodiscard]] double work_of(const Probe& probe, const MetricChoice& metric, Index samples);

}  // namespace incompat::detail

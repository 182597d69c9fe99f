/// Every built-in metric includes this header. To add one, write a file with a function NAME_metric() that returns a
/// Metric, and add its line to metrics.def.
#pragma once

#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "methods/built_in.hpp"
#include "metrics/reference.hpp"
#include "metrics/sample_options.hpp"

namespace incompat::detail {

#define INCOMPAT_METRIC(name) Metric name##_metric();
#include "metrics/metrics.def"
#undef INCOMPAT_METRIC

}  // namespace incompat::detail

#include "metrics/metric.hpp"

namespace incompat::detail {

Metric completeness_metric() {
  return {{"completeness", "the squared gap between the attribution's sum and f(input) - f(baseline)", {}},
          no_metric_work,
          [](Probe& probe, Options&) -> SampledForm {
            const Vector ones = Vector::Ones(probe.features().count());
            const double total = probe.value() - probe.base_value();
            return structured_form({.columns = ones}, total * ones, total * total);
          }};
}

}  // namespace incompat::detail

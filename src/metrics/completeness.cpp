#include "metrics/built_in.hpp"

namespace incompat::detail {

Metric completeness_metric() {
  return {.about = {.name = "completeness",
                    .summary = "the squared gap between the attribution's sum and f(input) - f(baseline)"},
          .run = [](Probe& probe, Options&) -> SampledForm {
            const Vector ones = Vector::Ones(probe.features().count());
            const double total = probe.value() - probe.base_value();
            return structured_form({.columns = ones}, total * ones, total * total);
          },
          .targets_are_effects = true};
}

}  // namespace incompat::detail

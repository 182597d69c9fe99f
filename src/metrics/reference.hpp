/// The `reference` option, which names the explainer or the file that a metric compares an attribution with.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

[[nodiscard]] Option reference_option();
[[nodiscard]] MethodChoice automatic_reference(bool has_gradients);
[[nodiscard]] double work_of_reference(const Probe& probe, const Options& options);

/// Reads the option, and settles it if it is "auto". Falling back to occlusion gives a notice.
[[nodiscard]] Reference settled_reference(Probe& probe, Options& options);

}  // namespace incompat::detail

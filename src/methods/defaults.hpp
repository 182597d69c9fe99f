/// How the default methods adapt to an input. Nobody asked for them, so they must neither fail a report nor make it
/// slow.
#pragma once

#include "incompat/attribution/method.hpp"

namespace incompat::detail {

[[nodiscard]] inline bool is_built_in(const MethodChoice& method, std::string_view name) {
  return method.entry->about.built_in && method.entry->about.name == name;
}

/// Returns whether the features lie side by side, in space, in time or in a text. Otherwise `smooth_random` is
/// `random`.
[[nodiscard]] bool have_neighbours(const Probe& probe);

/// Returns the value of `grid` with which `kernel_shap` needs no more than its usual masks: "auto" if its own cells are
/// few enough, and nothing if they are too many and cannot be grouped.
[[nodiscard]] std::optional<std::string> grid_for_usual_masks(const Probe& probe, const Options& options);

/// Returns whether only running the method shows if it suits an input. A model may have no spatial layer, and a
/// regression is refused if too few of its masks move the output.
[[nodiscard]] inline bool may_refuse_input(const MethodChoice& method) {
  return method.entry->about.needs.layers || is_built_in(method, "kernel_shap");
}

}  // namespace incompat::detail

/// Runs one attribution method, or pools a finished map to the features.
///
///     Probe probe(*model, input);
///     const Vector ours = explain(probe, "hsic:samples=1536").values;
///     const Vector theirs = pool(probe, read_npy("saliency.npy"), "abs");
#pragma once

#include "incompat/attribution/method.hpp"

namespace incompat {

/// Runs a built-in method, named with its options as in "hsic:samples=1536:sampler=sobol". docs/methods.md lists them
/// all, and so does the error for an unknown one.
[[nodiscard]] Attribution explain(Probe& probe, const std::string& method);

/// Runs a method that a Registry has parsed, such as one of your own: `explain(probe, registry.method("mine"))`.
[[nodiscard]] Attribution explain(Probe& probe, const MethodChoice& method);

/// Pools a map with a value for each feature, pixel or entry to one value for each feature. `how` is sum, mean, or abs
/// for the sum of absolute values.
[[nodiscard]] Vector pool(const Probe& probe, const Array& map, const std::string& how = "sum");

}  // namespace incompat

/// Which features count when two maps are compared. Most methods give 0 to a feature that equals the baseline, whatever
/// the model does. Any two of their maps agree there, so by default a comparison leaves those features out.
#pragma once

#include "forms/linalg.hpp"
#include "incompat/options.hpp"
#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// These declare and read the option `inert`.
[[nodiscard]] Option inert_option();
[[nodiscard]] bool skips_inert(const Options& options);

/// Returns the features that are not inert, or all of them with inert=count. Throws Inapplicable if none is left.
[[nodiscard]] Order compared_features(const Probe& probe, const Options& options);

/// Returns those on which a method's `map` is compared with its other maps. A method of the user's may have a baseline
/// of its own, which is usually 0, so this also leaves out the features that are 0 in both the input and the map.
[[nodiscard]] Order compared_features(const Probe& probe, const Options& options, const Vector& map);

/// Returns 1 at the chosen features, and 0 at the others.
[[nodiscard]] Vector indicator_of(const Order& chosen, Index features);

}  // namespace incompat::detail

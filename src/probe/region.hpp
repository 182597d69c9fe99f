#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// The share of each feature's entries that lie in the probe's own region. It is empty if the probe has none.
[[nodiscard]] const Vector& region_of(const Probe& probe);

/// The share of each feature's entries that lie in a region.
[[nodiscard]] Vector shares_in(Probe& probe, const Region& region);

/// The share of each feature's entries that lie in a region once it has grown by so many pixels in every direction.
[[nodiscard]] Vector shares_near(Probe& probe, const Region& region, double distance);

}  // namespace incompat::detail

#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// The share of each feature's entries that lie in a region. What had to be guessed becomes a warning.
[[nodiscard]] Vector shares_in(Probe& probe, const Region& region);

/// The same once the region has grown by so many pixels in every direction.
[[nodiscard]] Vector shares_near(Probe& probe, const Region& region, double distance);

}  // namespace incompat::detail

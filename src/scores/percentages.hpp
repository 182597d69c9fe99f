#pragma once

#include "scores/scoring.hpp"

namespace incompat::detail {

/// `road_combined` of an attribution, at these percentages and with the other options at their defaults.
[[nodiscard]] double combined_road(Probe& probe, const Vector& attribution, const std::string& percent);

}  // namespace incompat::detail

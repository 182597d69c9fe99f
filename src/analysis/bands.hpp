#pragma once

#include "analysis/split.hpp"

namespace incompat::detail {

/// As Incompatibility::bands gives them, but without their pictures.
[[nodiscard]] std::vector<Band> bands_of(const Split& split, double resolution);

/// Gives a picture to each band that contributes at least so much.
void add_pictures(const Split& split, double least_contribution, std::vector<Band>& bands);

}  // namespace incompat::detail

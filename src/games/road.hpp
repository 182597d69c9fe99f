/// ROAD's removal (Rong et al., 2022), which fills removed pixels in from those around them.
#pragma once

#include "games/tensor_game.hpp"

namespace incompat::detail {

/// Whether the input is a plane of quantities, none of them missing.
[[nodiscard]] bool can_be_imputed(const Input& input);

/// `on_zero` is the same game with a zero baseline. Blends take that baseline, since imputation is not defined for
/// them. The noise depends on the seed, the input and the mask.
[[nodiscard]] std::shared_ptr<TensorGame> road_game(const TensorGame& on_zero, double noise, std::uint64_t seed);

}  // namespace incompat::detail

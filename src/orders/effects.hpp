/// Each feature's effect on an output. For an additive game, or a rising function of one, the order that sorts the
/// effects is the best on every score, and any other search would only come near it.
#pragma once

#include "orders/seen_masks.hpp"

namespace incompat::detail {

/// Returns the effects of the active features from a few gradients, or nothing if there are none that are not 0.
[[nodiscard]] std::optional<Vector> effects_by_slopes(SeenMasks& seen, Index column, SearchRandom& random);

/// Returns them from one or two passes for each feature, or nothing if the budget has better uses.
[[nodiscard]] std::optional<Vector> single_effects(SeenMasks& seen, Index column);

/// Returns whether the outputs of all the masks seen nearly rise with the sum of these effects.
[[nodiscard]] bool explains_outputs(const Vector& effects, const SeenMasks& seen, Index column);

/// Returns the order of falling effects, with the inert features at 0.
[[nodiscard]] Steps steps_by(const Vector& effects, const OrderSpace& space);

}  // namespace incompat::detail

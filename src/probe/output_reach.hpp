/// Tells logits from probabilities by how far a model's outputs reach.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Probabilities in 16 bits may miss a sum of 1 by about this much.
inline constexpr double kSumsWithin = 1e-2;

[[nodiscard]] inline bool lie_from_zero_to_one(const Rows& values) {
  return values.minCoeff() >= 0 && values.maxCoeff() <= 1 + kSumsWithin;
}

enum class OutputReach : std::uint8_t {
  kUnbounded,  ///< some output can be no probability
  kSaturates,  ///< the outputs come near 0 and 1, and pass neither on inputs that are much larger still
  kOpen,       ///< neither was seen
};

/// Starts from the rows of outputs that have been seen. Only if those could all be probabilities or percentages does it
/// run the model, on up to 16 inputs, which are not counted as passes.
[[nodiscard]] OutputReach reach_of_outputs(const ProbeState& state, const Rows& seen);

}  // namespace incompat::detail

/// Checks of a model, which bypass the pool and are not counted as passes.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Runs masks even if the pool has them. The two columns are the model's own output and the probability.
[[nodiscard]] Matrix replay(const Probe& probe, const BitRows& kept);

/// Whether the model has so far given the same answer twice.
[[nodiscard]] bool is_deterministic(const Probe& probe);

/// How far a model's answers to one mask differ.
struct ModelNoise {
  double deviation = 0;     ///< the standard deviation of the model's own output
  double of_signal = 0;     ///< the noise's deviation over that between masks, in the output or the probability
  bool is_rounding = true;  ///< it is no more than summing in another order gives
};

/// The noise that has been measured so far. It is 0 for a model whose answers have not differed.
[[nodiscard]] ModelNoise noise_of_model(const Probe& probe);

/// Runs two inputs together and alone, once for each probe and before its first batch. If the answers differ by chance,
/// the noise is measured. If they differ by their batch, the probe runs one input at a time.
void check_batching(Probe& probe);

/// Runs a few of the pool's masks again, and returns `ModelNoise::of_signal`, which is 0 if they give what they gave.
/// Refuses a model whose noise is too large for any verdict.
[[nodiscard]] double require_steady(Probe& probe);

}  // namespace incompat::detail

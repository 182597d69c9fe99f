/// Checks of a model, which bypass the pool and are not counted as passes.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Runs masks even if the pool has them. The two columns are the model's own output and the probability.
[[nodiscard]] Matrix replay(const Probe& probe, const BitRows& kept);

/// Whether the model gave the same answer twice at the input.
[[nodiscard]] bool is_deterministic(const Probe& probe);

/// Runs two inputs together and alone, once for each probe and before its first batch. If the answers differ, the probe
/// gets a warning and, unless the user chose the batch size, runs one input at a time.
void check_batching(Probe& probe);

}  // namespace incompat::detail

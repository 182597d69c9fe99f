/// What a probe's options mean for the game that it makes of a Model.
#pragma once

#include "games/removal.hpp"
#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Parses the features and the baseline, and reads the background. A run does this once for all of its inputs.
[[nodiscard]] Removal removal_of(const ProbeOptions& options);

/// The most that a probe on this model can do, before any input is seen.
[[nodiscard]] Abilities abilities_of(const ModelInfo& model, const ProbeOptions& options);

}  // namespace incompat::detail

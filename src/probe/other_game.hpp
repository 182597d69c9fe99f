#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Returns a probe on a game that has the given probe's model, input and features, and removes features in another way.
/// It reads the same output, draws from the same streams, and counts as passes of the given probe.
[[nodiscard]] Probe probe_on_game(const Probe& probe, std::shared_ptr<Game> game);

}  // namespace incompat::detail

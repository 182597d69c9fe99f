/// Runs a score that is given by name.
#pragma once

#include "incompat/metrics/registry.hpp"

namespace incompat::detail {

/// Does what the public `score` does, with any registry. `samples` applies where the score's own is "auto".
[[nodiscard]] Score score_named(Probe& probe, const Registry& registry, const std::string& name,
                                const Vector& attribution, const std::string& method, Index samples);

}  // namespace incompat::detail

#pragma once

#include "incompat/tradeoffs/solve.hpp"

namespace incompat::detail {

/// Returns the objective for a registry's score. If `may_search` is false, it is null for a score whose best would have
/// to be searched for. Throws Inapplicable where the score does not apply.
[[nodiscard]] std::shared_ptr<const Objective> objective_for(Probe& probe, const ScoreChoice& choice, bool may_search);

}  // namespace incompat::detail

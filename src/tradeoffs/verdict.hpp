/// From the candidates to the results: each objective's range, and what one attribution can keep of several.
#pragma once

#include "incompat/tradeoffs/objective.hpp"

namespace incompat::detail {

/// Returns each objective's range, and for each set its joint share, frontier and verdict, and each method's gap. A
/// pair in which an objective has no best gets only how alike the two rank the methods.
[[nodiscard]] Tradeoffs results_of(const TradeoffProblem& problem, const std::vector<std::optional<Estimate>>& floors,
                                   const std::vector<ObjectiveSet>& sets, double negligible);

/// Returns whether an objective's best so far lies further from its floor than `negligible` of its span.
[[nodiscard]] bool has_room(const Objective::Best& best, const std::optional<Estimate>& floor, double negligible);

}  // namespace incompat::detail

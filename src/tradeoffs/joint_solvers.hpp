/// Solvers that optimise several objectives together, by exploiting their `Objective::Structure`.
///
/// | the set has                           | solver                                        |
/// |---------------------------------------|-----------------------------------------------|
/// | rankings of one search                | best paths for weighted sums of them          |
/// | rankings on the run's game, and forms | best paths and isotonic regressions, in turn  |
/// | any other mixture with rankings       | each search's best paths, guided by the rest  |
/// | forms alone                           | the minimisers of weighted sums of them       |
///
/// A correlation counts as a form here. A new solver is one more function, called from `propose_joint_optima`.
#pragma once

#include "incompat/tradeoffs/objective.hpp"
#include "tradeoffs/order_searches.hpp"

namespace incompat::detail {

/// Returns the usable objectives of a set that are sums over top sets.
[[nodiscard]] ObjectiveSet rankings_in(const TradeoffProblem& problem, ObjectiveSet set);

/// Returns goals that mix rankings with forms. The search spends a few passes on each, so that it has masks near the
/// orders that `propose_joint_optima` will ask for.
[[nodiscard]] std::vector<Goal> side_goals_for(const TradeoffProblem& problem, const std::vector<ObjectiveSet>& sets);

/// Adds the compromises that these solvers find between the set's rankings and forms.
void propose_joint_optima(TradeoffProblem& problem, const ObjectiveSet& set);

}  // namespace incompat::detail

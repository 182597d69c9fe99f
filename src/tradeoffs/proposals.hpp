/// Putting forward the attributions that may be best for a score, or for several together.
#pragma once

#include "tradeoffs/field.hpp"

namespace incompat::detail {

/// The goals that pair rankings with correlations or forms, for the search to spend a few passes on.
[[nodiscard]] std::vector<Goal> side_goals_for(const Field& field, const std::vector<Axes>& sets);

/// Each score's own optimum. Call it after the search.
void propose_optima(Field& field);

/// Compromises between these scores.
void propose_compromises(Field& field, const Axes& set);

}  // namespace incompat::detail

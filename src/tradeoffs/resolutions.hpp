/// What attributions reach that are coarser than the features.
#pragma once

#include "incompat/tradeoffs/objective.hpp"

namespace incompat::detail {

/// Returns the best mean share at each partition that the set's search went through, and then at the features. It is
/// empty unless one search served the whole set and went through some. `ceilings` has one for each objective of the
/// set.
[[nodiscard]] std::vector<Resolution> resolutions_of(const TradeoffProblem& problem, const ObjectiveSet& set,
                                                     const std::vector<const Ceiling*>& ceilings);

}  // namespace incompat::detail

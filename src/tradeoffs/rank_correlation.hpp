#pragma once

#include "incompat/tradeoffs/objective.hpp"

namespace incompat::detail {

/// Returns the objective of a score whose draws rank their sums, as the linear datamodeling score's do.
[[nodiscard]] std::shared_ptr<const Objective> rank_correlation_objective(const Probe& probe, const std::string& name,
                                                                          const CorrelationDraws& draws);

}  // namespace incompat::detail

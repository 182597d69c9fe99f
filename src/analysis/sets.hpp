#pragma once

#include <functional>

#include "incompat/analysis/sets.hpp"

namespace incompat::detail {

/// The verdict on the forms at two positions, the lower first.
using PairVerdicts = std::function<Verdict(Index, Index)>;

/// Does what assess_set does for three forms or more, for a caller that has assessed the pairs already.
[[nodiscard]] SetFinding assess_set_of_pairs(std::span<const SampledForm> forms, double negligible,
                                             const PairVerdicts& of_pair);

}  // namespace incompat::detail

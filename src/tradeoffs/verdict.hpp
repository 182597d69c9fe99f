/// From the candidates to the results: each objective's range, and what one attribution can keep of several.
#pragma once

#include "incompat/tradeoffs/objective.hpp"

namespace incompat::detail {

/// An objective's floor and best.
struct ObjectiveRange {
  Ceiling ceiling;
  bool is_noisy = false;  ///< as in Objective::Best
};

/// One for each objective of a problem; empty where it has no best.
using ObjectiveRanges = std::vector<std::optional<ObjectiveRange>>;

[[nodiscard]] std::optional<ObjectiveRange> range_of(const TradeoffProblem& problem, std::size_t position,
                                                     const std::optional<Estimate>& floor);

/// Returns a set's joint share, frontier and verdict, and each method's gap. Every objective of the set needs a range.
[[nodiscard]] Tradeoff tradeoff_of(const TradeoffProblem& problem, const ObjectiveRanges& ranges,
                                   const ObjectiveSet& set, double negligible);

/// Returns the result for a pair in which an objective has no best: how alike the two rank the methods.
[[nodiscard]] Tradeoff agreement_of(const TradeoffProblem& problem, const ObjectiveSet& pair);

}  // namespace incompat::detail

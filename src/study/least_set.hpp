/// Which few scores say all that the rest say. With every score turned so that higher is better,
///
///     agreement(A, B) = sum of sign(A_i - A_j) (B_i - B_j) / sum of |B_i - B_j|,   over pairs of methods' means
///     transfer(A, B)  = sum of (B at A's best - B's floor) / sum of (B's best - B's floor),   over inputs
///
/// A covers B if both are at least 0.9 at the low end of their 95% intervals. That is neither symmetric nor transitive,
/// so the least set is a smallest dominating set of a directed graph.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// One score over a data set, turned so that higher is better. Each has a row for each input, and NaN for no value.
struct ScoreTable {
  std::string name;
  double passes = 0;
  Matrix of_methods{};

  Vector ranges{};    ///< its best less its floor, where it has a signal, and else 0; empty if it has no best
  Matrix at_bests{};  ///< in column A: its value at score A's best, less its floor; 0 where A has no best on that input

  std::optional<bool> has_room{};  ///< and a signal, on some input; empty if it has no best
};

[[nodiscard]] LeastSet least_set_of(std::vector<ScoreTable> scores);

}  // namespace incompat::detail

/// The search for the attribution whose sums over sets have the highest rank correlation with the sets' effects.
///
/// That is a step function of the attribution, so it has no gradient and many local optima. Least squares on the ranks
/// comes close, and annealing goes on from there.
#pragma once

#include <functional>

#include "incompat/analysis/correlation_draws.hpp"
#include "sampling/random.hpp"

namespace incompat::detail {

class RankSearch {
 public:
  /// Only the active features are moved.
  RankSearch(const CorrelationDraws& draws, std::vector<Index> active);

  /// Returns NaN if all sums are equal.
  [[nodiscard]] double correlation(const Vector& attribution) const;

  /// What an attribution gains on other scores, in units of the correlation. NaN rules it out.
  using Bonus = std::function<double(const Vector&)>;

  /// Returns the attribution with the highest correlation plus bonus that it met, which may be the start.
  [[nodiscard]] Vector anneal(const Vector& start, Random& random, const Bonus& bonus = {}) const;

 private:
  [[nodiscard]] Vector neighbour_of(Vector values, Random& random) const;

  Matrix sets_;
  Vector effects_;  ///< centred, and of length 1
  std::vector<Index> active_;
};

}  // namespace incompat::detail

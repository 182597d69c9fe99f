#pragma once

#include <algorithm>
#include <numeric>

#include "incompat/types.hpp"

namespace incompat::detail {

/// Returns first, first + 1, ..., end - 1.
[[nodiscard]] inline std::vector<Index> indices_between(Index first, Index end) {
  std::vector<Index> indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

[[nodiscard]] inline std::vector<Index> indices_below(Index count) { return indices_between(0, count); }

/// Returns the positions of the values, from the largest value to the smallest. Equal values keep their order.
[[nodiscard]] inline std::vector<Index> descending_order(const Vector& values) {
  std::vector<Index> order = indices_below(values.size());
  std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return values[i]; });
  return order;
}

/// Whether two values differ by no more than the rounding of a sum of doubles.
[[nodiscard]] inline bool are_tied(double one, double other) {
  constexpr double kRoundingOfSums = 256 * kFloat64;
  return std::abs(one - other) <= kRoundingOfSums * std::max(std::abs(one), std::abs(other));
}

/// Each value's place in ascending order, from 0. Ties share their mean place; so do neighbours within `tolerance`.
[[nodiscard]] inline Vector ranks_of(const Vector& values, double tolerance = 0) {
  std::vector<Index> order = indices_below(values.size());
  std::ranges::sort(order, {}, [&](Index i) { return values[i]; });
  Vector ranks(values.size());
  for (Index first = 0, end = 1; first < values.size(); first = end++) {
    while (end < values.size() && values[order[end]] - values[order[end - 1]] <= tolerance) ++end;
    for (Index place = first; place < end; ++place) ranks[order[place]] = static_cast<double>(first + end - 1) / 2;
  }
  return ranks;
}

}  // namespace incompat::detail

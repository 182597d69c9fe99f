#pragma once

#include <algorithm>

#include "incompat/types.hpp"

namespace incompat::detail {

/// Each value's place in ascending order, from 0. Ties share their mean place.
[[nodiscard]] inline Vector ranks_of(const Vector& values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return values.unaryExpr([&](double value) {
    const auto ties = std::ranges::equal_range(sorted, value);
    return static_cast<double>((ties.begin() - sorted.begin()) + (ties.end() - sorted.begin()) - 1) / 2;
  });
}

}  // namespace incompat::detail

#pragma once

#include "incompat/types.hpp"

namespace incompat::detail {

[[nodiscard]] double median_of(Vector values);

/// The median distance between two rows, or their spread where that is no more than `noise`, or else 1. Exact for one
/// column, and taken from 2,000 evenly spaced rows for more.
[[nodiscard]] double typical_distance(const Matrix& outputs, double noise = 0);

/// F with F F' equal to the rows' RBF kernel to 1e-13, by Cholesky with pivoting.
[[nodiscard]] Matrix rbf_factor(const Matrix& outputs, double width);

}  // namespace incompat::detail

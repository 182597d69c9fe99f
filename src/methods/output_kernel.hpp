#pragma once

#include <memory>

#include "forms/linalg.hpp"

namespace incompat::detail {

[[nodiscard]] double median_of(Vector values);

/// Returns the median distance between two rows. If that is at most `noise` it returns their standard deviation, and if
/// all rows are equal, 1. It is exact for one column, and uses 2,000 evenly spaced rows for several.
[[nodiscard]] double typical_distance(const Matrix& outputs, double noise = 0);

/// The matrix M = H L H / (p - 1)^2 of the RBF kernel L on p outputs, held as a factor and never as p × p entries.
class OutputKernel {
 public:
  OutputKernel() = default;
  OutputKernel(const OutputKernel&) = delete;
  OutputKernel& operator=(const OutputKernel&) = delete;
  virtual ~OutputKernel() = default;

  /// Returns x' M x for each column, where x is the column's entrywise product with `factors`.
  [[nodiscard]] virtual Vector quadratic_forms(const MatrixView& columns, const Vector& factors) const = 0;

  /// Returns a draw's column of M, from the top down to the diagonal.
  [[nodiscard]] virtual Vector column(Index draw) const = 0;
};

[[nodiscard]] std::unique_ptr<OutputKernel> output_kernel(const Matrix& outputs, double width);

}  // namespace incompat::detail

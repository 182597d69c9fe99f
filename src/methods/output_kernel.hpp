#pragma once

#include <memory>

#include "forms/linalg.hpp"

namespace incompat::detail {

[[nodiscard]] double median_of(Vector values);

/// The median distance between two rows, or their spread where that is no more than `noise`, or else 1. Exact for one
/// column, and taken from 2,000 evenly spaced rows for more.
[[nodiscard]] double typical_distance(const Matrix& outputs, double noise = 0);

/// M = H L H / (p - 1)^2, for the RBF kernel L on p outputs, without a p × p matrix.
class OutputKernel {
 public:
  OutputKernel() = default;
  OutputKernel(const OutputKernel&) = delete;
  OutputKernel& operator=(const OutputKernel&) = delete;
  virtual ~OutputKernel() = default;

  /// x' M x, for x each of the columns times `factors`, entry by entry.
  [[nodiscard]] virtual Vector energies(const MatrixView& columns, const Vector& factors) const = 0;

  /// A draw's column of M, down to the diagonal.
  [[nodiscard]] virtual Vector column(Index draw) const = 0;
};

[[nodiscard]] std::unique_ptr<OutputKernel> output_kernel(const Matrix& outputs, double width);

}  // namespace incompat::detail

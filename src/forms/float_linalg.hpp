/// Dense kernels in single precision, for models that only guide a search. They take half the time and the memory.
#pragma once

#include "incompat/types.hpp"

namespace incompat::detail {

using FloatMatrix = Eigen::MatrixXf;
using FloatVector = Eigen::VectorXf;

/// Sets result(i, j) to the product of column i of `left` and column j of `right`, for each chosen i. On a few columns
/// this is several times as fast as BLAS, which first copies both sides.
void column_products(const FloatMatrix& left, const std::vector<Index>& chosen,
                     const Eigen::Ref<const FloatMatrix>& right, FloatMatrix& result);

/// The Cholesky factor of a definite matrix that gains rows and columns. Adding k to n costs O(n² k), and not O(n³).
class GrowingCholesky {
 public:
  explicit GrowingCholesky(Index most) : factor_(most, most) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index most() const { return factor_.cols(); }
  void clear() { size_ = 0; }

  /// The place of the matrix's next columns. Fill them down to the diagonal, and then call `grow`.
  [[nodiscard]] auto next_columns(Index count) { return factor_.block(0, size_, size_ + count, count); }

  /// Returns false, and stays as it was, if the larger matrix is not definite.
  [[nodiscard]] bool grow(Index count);

  [[nodiscard]] FloatVector solve(FloatVector x) const;

 private:
  FloatMatrix factor_;  ///< in the upper triangle of its leading square
  Index size_ = 0;
};

}  // namespace incompat::detail

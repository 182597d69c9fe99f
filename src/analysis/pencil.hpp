#pragma once

#include <optional>

#include "forms/curvature.hpp"

namespace incompat::detail {

/// A basis V of range(A1 + A2) in which two dense semi-definite matrices are both diagonal:
///
///     V' A1 V = diag(first),    V' A2 V = diag(second),    first / trace1 + second / trace2 = 1.
///
/// Dividing by the traces keeps one matrix from rounding the other away. The ranks, and no threshold, decide which
/// entries are 0. Modes are ordered by first / second.
class Pencil {
 public:
  Pencil(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2);

  [[nodiscard]] const Vector& first() const { return first_; }
  [[nodiscard]] const Vector& second() const { return second_; }

  /// The y with V y = x, up to the null space.
  [[nodiscard]] Vector coordinates(const Vector& x) const;

  /// V y, of least norm.
  [[nodiscard]] Vector vector(const Vector& y) const;

  /// The g in the range with V' g = y.
  [[nodiscard]] Vector covector(const Vector& y) const;

 private:
  bool solve_by_matrices(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2);
  void solve_by_roots(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2);
  void clear_null_modes(Index rank1, Index rank2);
  [[nodiscard]] Vector rotate(const Vector& x, Transposed transposed) const;

  Vector first_;
  Vector second_;
  std::unique_ptr<Factor> sum_;
  std::unique_ptr<SymmetricEigen> eigen_;  ///< the rotation, when it was solved by matrices
  Matrix rotation_;                        ///< and when by roots
};

}  // namespace incompat::detail

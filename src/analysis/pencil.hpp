#pragma once

#include <array>
#include <optional>

#include "forms/curvature.hpp"

namespace incompat::detail {

/// Whether the ratio of a feature's units in the two matrices varies widely from feature to feature.
[[nodiscard]] bool have_unlike_units(const DenseCurvature& A1, const DenseCurvature& A2);

/// A basis V of range(A1 + A2) in which two dense semi-definite matrices are both diagonal:
///
///     V' A1 V = diag(first),    V' A2 V = diag(second),    first / trace1 + second / trace2 = 1.
///
/// Dividing by the traces keeps one matrix from rounding the other away. The ranks, and no threshold, decide which
/// entries are 0. Modes are ordered by first / second.
class Pencil {
 public:
  /// kAnchored is slower, and can place each form's optimum however unlike the two forms are.
  enum class Kind : bool { kPlain, kAnchored };

  Pencil(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2, Kind kind = Kind::kPlain);

  [[nodiscard]] bool is_anchored() const { return kind_ == Kind::kAnchored; }

  /// Whether rounding may have changed the rank of the sum, or a mode's balance in the sixth digit.
  [[nodiscard]] bool is_rough() const { return is_rough_; }

  [[nodiscard]] const Vector& first() const { return first_; }
  [[nodiscard]] const Vector& second() const { return second_; }

  /// The y with V y = x, up to the null space.
  [[nodiscard]] Vector coordinates(const Vector& x) const;

  /// Returns the coordinates of x from its image R x under one matrix's root, with 0 on the modes that this matrix does
  /// not see. They keep their digits where x is vast by the other matrix's measure. The pencil must be anchored.
  [[nodiscard]] Vector coordinates_from_image(int which, const Vector& image) const;

  /// V y, of least norm.
  [[nodiscard]] Vector vector(const Vector& y) const;
  [[nodiscard]] Matrix vectors(const Matrix& Y) const;

  /// The g in the range with V' g = y.
  [[nodiscard]] Vector covector(const Vector& y) const;

 private:
  bool solve_by_second(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2);
  bool solve_by_matrices(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2);
  void solve_by_roots(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2);
  void split_high_modes(const Matrix& Q2, Index high);
  void split_high_modes_anchored(const Matrix& Q1, const Matrix& Q2, const Matrix& left1, Index high);
  [[nodiscard]] bool may_be_rough(const DenseCurvature& A1, const DenseCurvature& A2, double trace_ratio) const;
  void clear_null_modes(Index rank1, Index rank2);
  [[nodiscard]] Vector rotate(const Vector& x, Transposed transposed) const;

  Kind kind_;
  bool is_rough_ = false;
  Vector first_;
  Vector second_;

  // V = R^-1 W diag(1 / stretch), where R is the root of `whitening_` and W a rotation.
  std::shared_ptr<const Factor> whitening_;  ///< of the balanced sum, or of A2
  Vector stretch_;                           ///< all 1 for the sum
  std::unique_ptr<SymmetricEigen> eigen_;    ///< the rotation, when it was solved by matrices
  Matrix rotation_;                          ///< the rotation, when it was solved by roots
  std::array<Matrix, 2> images_;             ///< when anchored: each root times each mode, scaled to unit length
};

}  // namespace incompat::detail

#pragma once

#include <optional>
#include <vector>

#include "incompat/types.hpp"

/// The dense kernels, on BLAS and LAPACK. Every routine accepts empty matrices.
namespace incompat::detail {

enum class Transposed : bool { kNo, kYes };

using MatrixView = Eigen::Ref<const Matrix>;
using Order = std::vector<Index>;

/// op(left) * op(right).
[[nodiscard]] Matrix product(const MatrixView& left, const MatrixView& right, Transposed of_left = Transposed::kNo,
                             Transposed of_right = Transposed::kNo);

/// op(M) x, and op(T) x for an upper triangular T.
[[nodiscard]] Vector times(const MatrixView& M, const Vector& x, Transposed transposed = Transposed::kNo);
[[nodiscard]] Vector upper_times(const MatrixView& T, Vector x, Transposed transposed = Transposed::kNo);

/// M' M, with both triangles filled.
[[nodiscard]] Matrix gram(const MatrixView& M);

void mirror_upper(Matrix& M);

/// Copies a row-major matrix to a column-major one. It works in tiles, which is several times as quick when large.
[[nodiscard]] Matrix in_columns(const Eigen::Ref<const Rows>& M);

/// op(T)^-1 x, for the upper triangle of T's leading square.
[[nodiscard]] Vector solve_upper(const MatrixView& T, Vector x, Transposed transposed = Transposed::kNo);

/// T^-1 X.
[[nodiscard]] Matrix solve_upper_for_all(const MatrixView& T, Matrix X);

struct PivotedCholesky {
  Matrix T;  ///< rank × d, upper trapezoidal
  Order order;
};

/// A(order, order) = T' T, stopping at the first pivot of at most `cutoff`.
[[nodiscard]] PivotedCholesky pivoted_cholesky(Matrix A, double cutoff);

/// The upper factor of a matrix that is known to be definite, from its upper triangle. The lower one is left as it is.
[[nodiscard]] Matrix cholesky(Matrix A);

/// The upper factor without pivoting, which is four times as quick, if no eigenvalue seems to be under the bound.
[[nodiscard]] std::optional<Matrix> cholesky_if_clearly_definite(Matrix A, double least_eigenvalue);

/// M(:, order) = Q R by Householder reflections.
class Qr {
 public:
  enum class Pivoting : bool { kNone, kColumns };
  explicit Qr(Matrix M, Pivoting pivoting = Pivoting::kNone);

  [[nodiscard]] Index size() const { return tau_.size(); }
  [[nodiscard]] double pivot(Index i) const { return std::abs(packed_(i, i)); }
  [[nodiscard]] const Order& order() const { return order_; }

  /// R in the upper triangle, with the reflections below it.
  [[nodiscard]] const Matrix& packed() const { return packed_; }
  [[nodiscard]] Matrix R(Index rows) const;
  [[nodiscard]] Matrix Q(Index columns) const;

  /// op(Q) x, for the full square Q.
  [[nodiscard]] Vector apply(Vector x, Transposed transposed) const;

 private:
  Matrix packed_;
  Vector tau_;
  Order order_;
};

/// T^-T A T^-1 in the upper triangle, for a square upper triangular T.
[[nodiscard]] Matrix congruence(Matrix A, const MatrixView& T);

/// T^-T R' R T^-1 for upper triangular R and T. It takes a third fewer multiplications than `congruence`, all BLAS 3.
[[nodiscard]] Matrix congruence_of_root(const Matrix& R, const Matrix& T);

/// M = W diag(values) W', values ascending, read from M's upper triangle. W stays a product of reflections and of the
/// tridiagonal matrix's vectors: forming it would cost a third of the time, and callers need it on few vectors.
class SymmetricEigen {
 public:
  explicit SymmetricEigen(Matrix M);

  [[nodiscard]] const Vector& values() const { return values_; }

  /// op(W) x.
  [[nodiscard]] Vector apply(const Vector& x, Transposed transposed) const;

  /// W X.
  [[nodiscard]] Matrix apply_to_all(const Matrix& X) const;

 private:
  [[nodiscard]] Vector reflect(Vector x, Transposed transposed) const;

  Matrix reflections_;
  Vector tau_;
  Vector values_;
  Matrix vectors_;
};

struct RightSingular {
  Vector values;  ///< one for each column, descending; zeros where M has too few rows
  Matrix vectors;
  Matrix left;  ///< the left vectors: as many as M has rows or columns, whichever are fewer
};

[[nodiscard]] RightSingular right_singular(Matrix M);

}  // namespace incompat::detail

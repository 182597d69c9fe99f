#pragma once

#include <algorithm>
#include <memory>
#include <mutex>

#include "forms/linalg.hpp"

namespace incompat::detail {

/// A root of a positive semi-definite matrix: A = R' R with R of full row rank, held as
///
///     R(:, order) = T diag(scale(order)),    T upper trapezoidal.
///
/// The scale equilibrates the features, so that T's pivots say what is rounding whatever the units.
class Factor {
 public:
  /// `cutoff` is the squared pivot at which the rank was decided.
  Factor(Matrix T, Order order, Vector scale, double cutoff);

  /// By Cholesky, pivoted unless A is large and clearly definite. Does not check that A is semi-definite.
  [[nodiscard]] static Factor of_matrix(const Matrix& A, const Vector& scale, double cutoff);

  /// The factor of the same A, order and rank, with the digits that small pivots lost. Slow, so only a small matrix is
  /// factored again, and only if it needs it.
  [[nodiscard]] Factor sharpened(const Matrix& A) &&;

  [[nodiscard]] Index rank() const { return T_.rows(); }
  [[nodiscard]] Index dimension() const { return T_.cols(); }
  [[nodiscard]] const Matrix& triangle() const { return T_; }
  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] const Vector& scale() const { return scale_; }
  [[nodiscard]] double cutoff() const { return cutoff_; }

  /// Whether R itself is square and triangular.
  [[nodiscard]] bool is_unpivoted() const { return rank() == dimension() && std::ranges::is_sorted(order_); }

  /// The least squared pivot: about the reciprocal of the equilibrated condition number on the range.
  [[nodiscard]] double conditioning() const;

  [[nodiscard]] Matrix root() const;
  [[nodiscard]] Vector root_times(const Vector& x) const;
  [[nodiscard]] Vector root_transposed_times(const Vector& z) const;

  /// The x of least norm with R x = z; or another, where the features' units are so unlike that rounding spoils that
  /// one.
  [[nodiscard]] Vector solve_root(const Vector& z) const;
  [[nodiscard]] Matrix solve_root_for_all(Matrix Z) const;

  /// The z with R' z = b, if b is in range(A).
  [[nodiscard]] Vector solve_root_transposed(const Vector& b) const;

 private:
  /// A QR of R', made when a singular matrix first needs it.
  struct RowSpace {
    std::once_flag made;
    Order by_size;
    std::unique_ptr<Qr> qr;
  };

  /// The solution that uses the pivots' features alone, and the one of least norm.
  [[nodiscard]] Vector basic_solution(const Vector& z) const;
  [[nodiscard]] Vector least_solution(const Vector& z) const;

  Matrix T_;
  Order order_;
  Vector scale_;
  double cutoff_;
  std::shared_ptr<RowSpace> row_space_ = std::make_shared<RowSpace>();
};

/// Square roots of a diagonal, with 1 in place of 0.
[[nodiscard]] Vector scale_of(const Vector& diagonal);

/// Pivoted QR of equilibrated rows.
struct RowFactor {
  Qr qr;
  Factor factor;
};

/// The rank is the number of squared pivots above `cutoff`, held between the two bounds.
[[nodiscard]] RowFactor factor_rows(const Matrix& rows, const Vector& scale, double cutoff, Index least_rank = 0,
                                    Index most_rank = std::numeric_limits<Index>::max());

/// Where rounding of the given relative size hides a squared pivot: in a matrix, and in rows, which lose half as many
/// digits.
[[nodiscard]] double matrix_cutoff(Index dimension, double rounding);
[[nodiscard]] double rows_cutoff(Index rows, Index dimension, double rounding);

}  // namespace incompat::detail

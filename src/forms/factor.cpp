#include "forms/factor.hpp"

#include <algorithm>
#include <cmath>

#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// A squared pivot under this has fewer than nine digits left.
constexpr double kBluntPivot = 1e-7;

/// Factoring again takes a fifth of a second at this size, and grows as its cube.
constexpr Index kMostSharpened = 512;

/// A solution that misses its right side by more than this share has lost half of its digits.
constexpr double kMostMissed = 1e-8;

/// A number as the sum of two doubles, after Dekker. `long double` has too few digits on x86, and no more on others.
struct DoubleDouble {
  double high = 0;
  double low = 0;
};

/// Knuth's sum, whose second part is the rounding error of the first.
DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double of_b = sum - a;
  return {sum, (a - (sum - of_b)) + (b - of_b)};
}

/// from - a b.
DoubleDouble minus_product(DoubleDouble from, DoubleDouble a, DoubleDouble b) {
  const double product = a.high * b.high;
  const double rest = std::fma(a.high, b.high, -product) + a.high * b.low + a.low * b.high;
  const DoubleDouble difference = exact_sum(from.high, -product);
  return exact_sum(difference.high, difference.low + from.low - rest);
}

// A quotient and a root are each found in double precision, and refined by one step of Newton's method.
DoubleDouble quotient(DoubleDouble a, DoubleDouble b) {
  const double rough = a.high / b.high;
  return exact_sum(rough, minus_product(a, {rough}, b).high / b.high);
}

DoubleDouble square_root(DoubleDouble a) {
  const double rough = std::sqrt(a.high);
  return exact_sum(rough, minus_product(a, {rough}, {rough}).high / (2 * rough));
}

/// The first `rank` rows of the upper Cholesky factor of A, without pivoting, computed with twice the digits of a
/// double. A pivot of 1e-12 keeps 4 digits in double precision and all 16 here. Empty if one of those pivots is not
/// positive.
std::optional<Matrix> long_cholesky(const Matrix& A, Index rank) {
  Matrix high = Matrix::Zero(rank, A.cols());
  Matrix low = high;
  const auto at = [&](Index row, Index column) { return DoubleDouble{high(row, column), low(row, column)}; };
  for (Index column = 0; column < A.cols(); ++column) {
    for (Index row = 0; row < std::min(column + 1, rank); ++row) {
      DoubleDouble left{A(row, column)};
      for (Index k = 0; k < row; ++k) left = minus_product(left, at(k, row), at(k, column));
      if (row == column && !(left.high > 0)) return std::nullopt;
      const DoubleDouble entry = row == column ? square_root(left) : quotient(left, at(row, row));
      high(row, column) = entry.high;
      low(row, column) = entry.low;
    }
  }
  return high;
}

}  // namespace

Factor::Factor(Matrix T, Order order, Vector scale, double cutoff)
    : T_(std::move(T)), order_(std::move(order)), scale_(std::move(scale)), cutoff_(cutoff) {}

Factor Factor::of_matrix(const Matrix& A, const Vector& scale, double cutoff) {
  const Vector inverse = scale.cwiseInverse();
  const auto equilibrated = [&] { return Matrix(inverse.asDiagonal() * A * inverse.asDiagonal()); };
  // Pivoting only serves to reveal the rank, and at this size it costs more than asking whether it is needed.
  if (A.rows() >= 256) {
    if (auto T = cholesky_if_clearly_definite(equilibrated(), std::max(1e-4, 100 * cutoff))) {
      return {std::move(*T), indices_below(A.rows()), scale, cutoff};
    }
  }
  auto [T, order] = pivoted_cholesky(equilibrated(), cutoff);
  return {std::move(T), std::move(order), scale, cutoff};
}

Factor Factor::sharpened(const Matrix& A) && {
  if (conditioning() >= kBluntPivot || dimension() > kMostSharpened) return std::move(*this);
  const std::optional<Matrix> R = long_cholesky(A(order_, order_), rank());
  if (!R) return std::move(*this);
  return {*R * Vector(scale_(order_)).cwiseInverse().asDiagonal(), order_, scale_, cutoff_};
}

double Factor::conditioning() const { return rank() == 0 ? 1 : T_.diagonal().cwiseAbs2().minCoeff(); }

Matrix Factor::root() const {
  Matrix R(rank(), dimension());
  for (Index k = 0; k < dimension(); ++k) R.col(order_[k]) = T_.col(k) * scale_[order_[k]];
  return R;
}

Vector Factor::root_times(const Vector& x) const { return upper_times(T_, x(order_).cwiseProduct(scale_(order_))); }

Vector Factor::root_transposed_times(const Vector& z) const {
  Vector x(dimension());
  x(order_) = upper_times(T_, z, Transposed::kYes);
  return x.cwiseProduct(scale_);
}

Vector Factor::solve_root_transposed(const Vector& b) const {
  const Vector scaled = b(order_).cwiseQuotient(scale_(order_));
  return solve_upper(T_, scaled.head(rank()), Transposed::kYes);
}

Vector Factor::solve_root(const Vector& z) const {
  if (z.isZero(0)) return Vector::Zero(dimension());
  // Without other columns that depend on the pivots, the basic solution is the least.
  if (T_.rightCols(dimension() - rank()).isZero(0)) return basic_solution(z);
  // The least norm favours features of large units, even where only their rounding tells them apart.
  Vector least = least_solution(z);
  const double missed = (root_times(least) - z).norm();
  if (missed <= kMostMissed * z.norm()) return least;
  Vector basic = basic_solution(z);
  return missed <= 16 * (root_times(basic) - z).norm() ? least : basic;
}

Matrix Factor::solve_root_for_all(Matrix Z) const {
  Matrix X(dimension(), Z.cols());
  if (rank() == dimension()) {
    X(order_, Eigen::placeholders::all) = solve_upper_for_all(T_, std::move(Z));
    return X.array().colwise() / scale_.array();
  }
  for (Index k = 0; k < Z.cols(); ++k) X.col(k) = solve_root(Z.col(k));
  return X;
}

Vector Factor::basic_solution(const Vector& z) const {
  Vector x = Vector::Zero(dimension());
  const Vector basic = solve_upper(T_, z);
  for (Index k = 0; k < rank(); ++k) x[order_[k]] = basic[k] / scale_[order_[k]];
  return x;
}

Vector Factor::least_solution(const Vector& z) const {
  RowSpace& space = *row_space_;
  std::call_once(space.made, [&] {
    // With large rows first and pivoted columns, Householder QR is accurate in each row, however they are scaled.
    const Matrix R = root();
    const Vector size = R.cwiseAbs().colwise().maxCoeff();
    space.by_size = order_;
    std::ranges::stable_sort(space.by_size, [&](Index i, Index j) { return size[i] > size[j]; });
    space.qr = std::make_unique<Qr>(R(Eigen::placeholders::all, space.by_size).transpose(), Qr::Pivoting::kColumns);
  });
  Vector rotated = Vector::Zero(dimension());
  rotated.head(rank()) = solve_upper(space.qr->packed(), z(space.qr->order()), Transposed::kYes);
  Vector x(dimension());
  x(space.by_size) = space.qr->apply(std::move(rotated), Transposed::kNo);
  return x;
}

Vector scale_of(const Vector& diagonal) { return (diagonal.array() > 0).select(diagonal.cwiseAbs().cwiseSqrt(), 1.0); }

RowFactor factor_rows(const Matrix& rows, const Vector& scale, double cutoff, Index least_rank, Index most_rank) {
  // Powers of two, so that scaling adds no rounding of its own.
  const Vector exact = scale.unaryExpr([](double size) { return std::ldexp(1.0, std::ilogb(size)); });
  Qr qr(rows * exact.cwiseInverse().asDiagonal(), Qr::Pivoting::kColumns);
  Index rank = 0;
  while (rank < std::min(qr.size(), most_rank) && qr.pivot(rank) > (rank < least_rank ? 0 : std::sqrt(cutoff))) ++rank;
  Factor factor(qr.R(rank), qr.order(), exact, cutoff);
  return {std::move(qr), std::move(factor)};
}

double matrix_cutoff(Index dimension, double rounding) {
  // Short types are stored short but computed longer, and a cut-off that grew with d would swallow whole forms.
  return std::min(4 * static_cast<double>(dimension) * rounding, std::max(1e-3, 4 * rounding));
}

double rows_cutoff(Index rows, Index dimension, double rounding) {
  const auto d = static_cast<double>(dimension);
  const double arithmetic = 16 * kFloat64 * (d + std::sqrt(static_cast<double>(rows)));
  return std::pow(std::max(arithmetic, 2 * rounding * std::sqrt(d)), 2);
}

}  // namespace incompat::detail

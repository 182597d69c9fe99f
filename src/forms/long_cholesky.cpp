#include "forms/long_cholesky.hpp"

#include <cmath>

namespace incompat::detail {
namespace {

/// A number as the sum of two doubles, after Dekker. `long double` has too few digits on x86, and no more on others.
struct Long {
  double high = 0;
  double low = 0;
};

/// Knuth's sum, whose second part is the rounding error of the first.
Long exact_sum(double a, double b) {
  const double sum = a + b;
  const double of_b = sum - a;
  return {sum, (a - (sum - of_b)) + (b - of_b)};
}

/// from - a b.
Long minus_product(Long from, Long a, Long b) {
  const double product = a.high * b.high;
  const double rest = std::fma(a.high, b.high, -product) + a.high * b.low + a.low * b.high;
  const Long difference = exact_sum(from.high, -product);
  return exact_sum(difference.high, difference.low + from.low - rest);
}

// Each of these is the answer in double precision, and one step of Newton's method.
Long quotient(Long a, Long b) {
  const double rough = a.high / b.high;
  return exact_sum(rough, minus_product(a, {rough}, b).high / b.high);
}

Long root(Long a) {
  const double rough = std::sqrt(a.high);
  return exact_sum(rough, minus_product(a, {rough}, {rough}).high / (2 * rough));
}

}  // namespace

std::optional<Matrix> long_cholesky(const Matrix& A, Index rank) {
  Matrix high = Matrix::Zero(rank, A.cols());
  Matrix low = high;
  const auto at = [&](Index row, Index column) { return Long{high(row, column), low(row, column)}; };
  for (Index column = 0; column < A.cols(); ++column) {
    for (Index row = 0; row < std::min(column + 1, rank); ++row) {
      Long left{A(row, column)};
      for (Index k = 0; k < row; ++k) left = minus_product(left, at(k, row), at(k, column));
      if (row == column && !(left.high > 0)) return std::nullopt;
      const Long entry = row == column ? root(left) : quotient(left, at(row, row));
      high(row, column) = entry.high;
      low(row, column) = entry.low;
    }
  }
  return high;
}

}  // namespace incompat::detail

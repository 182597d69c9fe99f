#include "forms/curvature.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

constexpr std::string_view kRemedy =
    "A metric's matrix is a mean of outer products. If this one was rounded, save it in float64, or give its rows "
    "G and y instead.";

/// A feature whose diagonal entry is zero or, by rounding, negative has no scale of its own. Its row must vanish.
void clear_empty_features(Matrix& A, double rounding) {
  const double noise = 4 * rounding * A.diagonal().cwiseAbs().maxCoeff();
  for (Index i = 0; i < A.rows(); ++i) {
    if (A(i, i) > 0) continue;
    require(A.col(i).cwiseAbs().maxCoeff() <= noise && A.row(i).cwiseAbs().maxCoeff() <= noise,
            "A is indefinite or not symmetric: A[{0}, {0}] is {1}, so the form has no minimum. {2}", i, A(i, i),
            kRemedy);
    A.row(i).setZero();
    A.col(i).setZero();
  }
}

void symmetrise(Matrix& A, const Vector& scale, double tolerance) {
  constexpr Index kTile = 8;  // more columns would fight over one cache set
  for (Index first = 0; first < A.rows(); first += kTile) {
    for (Index j = first + 1; j < A.rows(); ++j) {
      for (Index i = first; i < std::min(j, first + kTile); ++i) {
        if (std::abs(A(i, j) - A(j, i)) > tolerance * scale[i] * scale[j]) {
          refuse("A is not symmetric: A[{0}, {1}] is {2}, and A[{1}, {0}] is {3}. Pass (A + A.T) / 2 if that is meant.",
                 i, j, A(i, j), A(j, i));
        }
        A(i, j) = A(j, i) = A(i, j) + (A(j, i) - A(i, j)) / 2;
      }
    }
  }
}

/// What the factorisation left of a semi-definite matrix is rounding.
void require_explained(const Matrix& A, const Factor& factor) {
  const Order rest(factor.order().begin() + factor.rank(), factor.order().end());
  if (rest.empty()) return;
  const Vector inverse = factor.scale()(rest).cwiseInverse();
  const Matrix left =
      inverse.asDiagonal() * A(rest, rest) * inverse.asDiagonal() - gram(factor.triangle().rightCols(std::ssize(rest)));
  require((left.array().abs() <= 16 * factor.cutoff()).all(),
          "A is indefinite: it has a negative eigenvalue beyond rounding, so the form has no minimum. {}", kRemedy);
}

/// How much of an equilibrated b the rounding of A and b alone can put outside the range.
double rounding_outside_range(const Factor& factor, double gain) {
  return 16 * factor.cutoff() * std::sqrt(gain / factor.conditioning());
}

}  // namespace

void require_dense_size(Index dimension) {
  require(dimension <= limits::kDenseFeatures,
          "{} features are past the limit of {} for a dense matrix. Use fewer features, or a structured form.",
          dimension, limits::kDenseFeatures);
}

void refuse_outside_range() {
  refuse(
      "b has a part outside the range of A, so the form has no minimum. Compute A and b from the same draws, or give "
      "the rows G and y instead.");
}

DenseCurvature::DenseCurvature(Matrix A, Factor factor)
    : Curvature(A.diagonal()), A_(std::move(A)), factor_(std::make_shared<Factor>(std::move(factor))) {
  require(std::isfinite(trace()), "the form's numbers are too large for double precision. Scale them down.");
}

std::shared_ptr<const DenseCurvature> DenseCurvature::checked(Matrix A, double rounding, Vector scale) {
  require_dense_size(A.rows());
  // Any NaN or infinity makes this sum NaN, which is far quicker than a test of each.
  require((A * 0).sum() == 0, "A holds NaN or infinity. Check the draws that it was computed from.");
  const double cutoff = matrix_cutoff(A.rows(), rounding);
  if (scale.size() == 0 && A.size() > 0) {
    clear_empty_features(A, rounding);
    scale = scale_of(A.diagonal());
  }
  symmetrise(A, scale, 16 * cutoff);
  Factor factor = Factor::of_matrix(A, scale, cutoff);
  require_explained(A, factor);
  Factor sharp = std::move(factor).sharpened(A);
  return std::make_shared<DenseCurvature>(std::move(A), std::move(sharp));
}

Vector DenseCurvature::apply(const Vector& x) const { return factor_->root_transposed_times(factor_->root_times(x)); }

bool DenseCurvature::may_hide_gain(const Vector& b) const {
  if (factor_->rank() == dimension()) return false;
  const Vector z = factor_->solve_root_transposed(b);
  const Eigen::ArrayXd outside = (b - factor_->root_transposed_times(z)).cwiseQuotient(factor_->scale());
  return (diagonal().array() > 0 && outside.abs() > rounding_outside_range(*factor_, z.squaredNorm())).any();
}

Vector DenseCurvature::solve(const Vector& b, double c) const {
  const Vector z = factor_->solve_root_transposed(b);
  if (factor_->rank() < dimension()) {
    // A pivot p that was dropped as rounding may carry a part of b as large as sqrt(p * minimum).
    const double gain = z.squaredNorm();
    const double minimum = std::clamp(c - gain, 0.0, 1e4 * gain);
    const double tolerance = 4 * std::sqrt(cutoff() * minimum) + rounding_outside_range(*factor_, gain);
    const Vector outside = (b - factor_->root_transposed_times(z)).cwiseAbs();
    const double noise = cutoff() * b.cwiseAbs().maxCoeff();
    for (Index i = 0; i < dimension(); ++i) {
      if (outside[i] > (diagonal()[i] == 0 ? noise : tolerance * factor_->scale()[i])) refuse_outside_range();
    }
  }
  return factor_->solve_root(z);
}

}  // namespace incompat::detail

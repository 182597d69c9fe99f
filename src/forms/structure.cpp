#include "forms/structure.hpp"

#include <mutex>

#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {
namespace {

Vector checked_product(const StructuredMatrix& parts, const Vector& x) {
  Vector result = parts.product(x);
  require(result.size() == x.size() && result.allFinite(), "the matrix-free product must return {} finite values.",
          x.size());
  return result;
}

double diagonal_entry(const StructuredMatrix& parts, Index d, Index i) {
  return checked_product(parts, Vector::Unit(d, i))[i];
}

/// Tries the extreme entries and a spread of others, and then the trace, which is the mean of z' M z over random signs.
bool has_true_diagonal(const StructuredMatrix& parts) {
  constexpr Index kTrials = 12;
  constexpr double kRoughly = 1e-5;
  constexpr double kStandardErrors = 8;
  const Vector& stated = parts.product_diagonal;
  const Index d = stated.size();
  Order entries(2);
  stated.minCoeff(&entries.front());
  stated.maxCoeff(&entries.back());
  for (Index k = 0; k < kTrials; ++k) entries.push_back(static_cast<Index>(scramble(k + 1) % d));
  for (const Index i : entries) {
    if (!(std::abs(diagonal_entry(parts, d, i) - stated[i]) <= kRoughly * stated[i])) return false;
  }
  Eigen::ArrayXd traces(kTrials);
  for (Index k = 0; k < kTrials; ++k) {
    const Vector signs = Vector::NullaryExpr(d, [k](Index i) { return combine(k, i) % 2 == 0 ? 1.0 : -1.0; });
    traces[k] = signs.dot(checked_product(parts, signs));
  }
  // The trace alone decides only where the trials agree, since a few large modes make their mean wander.
  const double spread = std::sqrt((traces - traces.mean()).square().mean());
  return std::abs(traces.mean() - stated.sum()) <= kStandardErrors * spread + kRoughly * stated.sum();
}

/// The diagonal sets a form's scale, so a wrong one would give a wrong relative index. It is then found anew.
void drop_wrong_diagonal(StructuredMatrix& parts, Index d) {
  if (!parts.product || parts.product_diagonal.size() != d) return;
  if (d > kSmallForm && has_true_diagonal(parts)) return;
  require(d <= limits::kDenseFeatures,
          "product_diagonal is not the diagonal of the product's matrix. Correct it, or leave it out.");
  parts.product_diagonal.resize(0);
}

void complete_product(StructuredMatrix& parts, Index d) {
  if (parts.product_diagonal.size() == 0) {
    parts.product_diagonal = Vector::NullaryExpr(d, [&](Index i) { return diagonal_entry(parts, d, i); });
  }
  require(parts.product_diagonal.size() == d, "the product's diagonal needs {} entries.", d);
  // Symmetry shows as v' M u = u' M v. Two fixed, irregular vectors test it with two products, and with no seed.
  const Vector u = Vector::LinSpaced(d, 1, static_cast<double>(d)).array().sin();
  const Vector v = Vector::LinSpaced(d, 1, static_cast<double>(d)).array().square().cos();
  const Vector Mu = checked_product(parts, u);
  const Vector Mv = checked_product(parts, v);
  require(std::abs(v.dot(Mu) - u.dot(Mv)) <= 1e-8 * (v.norm() * Mu.norm() + u.norm() * Mv.norm()),
          "the matrix-free product is not symmetric. Apply (M + M') / 2 if that is meant.");
}

Vector complete(StructuredMatrix& parts, Index d) {
  require(d > 0 && d <= limits::kFeatures, "a form needs from 1 to {} features, not {}.", limits::kFeatures, d);
  require(parts.rounding > 0 && parts.rounding < 1, "rounding is {}. It must lie between 0 and 1.", parts.rounding);
  if (parts.diagonal.size() == 0) parts.diagonal = Vector::Zero(d);
  if (parts.columns.size() == 0) parts.columns.resize(d, 0);
  if (parts.weights.size() == 0) parts.weights = Vector::Ones(parts.columns.cols());
  require(parts.diagonal.size() == d && parts.columns.rows() == d && parts.weights.size() == parts.columns.cols() &&
              (parts.sparse.size() == 0 || (parts.sparse.rows() == d && parts.sparse.cols() == d)),
          "the parts of A do not all have the size of b, {}, or the columns do not have one weight each.", d);
  Vector diagonal = parts.diagonal + parts.columns.cwiseAbs2() * parts.weights;
  if (parts.sparse.nonZeros() > 0) {
    const Eigen::SparseMatrix<double> transposed = parts.sparse.transpose();
    require(std::isfinite(parts.sparse.norm()), "A holds NaN or infinity. Check its sparse part.");
    require((parts.sparse - transposed).norm() <= 64 * parts.rounding * parts.sparse.norm(),
            "A is not symmetric. Store both triangles of its sparse part.");
    diagonal += parts.sparse.diagonal();
  }
  if (parts.product) {
    complete_product(parts, d);
    diagonal += parts.product_diagonal;
  }
  require(std::isfinite(diagonal.sum()), "A holds NaN or infinity. Check the draws that it was computed from.");
  require(parts.diagonal.minCoeff() >= 0 && diagonal.minCoeff() >= -64 * kFloat64 * parts.diagonal.maxCoeff(),
          "A is indefinite: its diagonal has a negative entry, so the form has no minimum.");
  return diagonal.cwiseMax(0);
}

class StructuredCurvature final : public Curvature {
 public:
  StructuredCurvature(StructuredMatrix parts, Vector diagonal)
      : Curvature(std::move(diagonal)),
        parts_(std::move(parts)),
        solver_(is_low_rank(parts_) ? low_rank_solver(parts_) : iterative_solver(parts_, this->diagonal())) {}

  Vector apply(const Vector& x) const override { return multiply(parts_, x); }

  double energy(const Vector& x) const override {
    if (!is_low_rank(parts_)) return std::max(0.0, x.dot(apply(x)));
    const Vector along = parts_.columns.transpose() * x;
    return std::max(0.0, x.cwiseAbs2().dot(parts_.diagonal) + along.cwiseAbs2().dot(parts_.weights));
  }

  Vector solve(const Vector& b, double c) const override {
    if (b.isZero(0)) return b;
    // An iteration cannot reach a b that short floats have put outside the range.
    const bool needs_dense = !is_low_rank(parts_) && parts_.rounding > kFloat64 && dimension() <= kSmallForm;
    if (!needs_dense) {
      Vector x = solver_->solve(b, c);
      if (solves(x, b)) return x;
    }
    require(dimension() <= limits::kDenseFeatures,
            "the parts of A differ too much in scale to be solved as they are, and {} features are too many for a "
            "dense matrix. Put the features in like units.",
            dimension());
    return dense().solve(b, c);
  }

  std::optional<Index> rank() const override {
    if (parts_.rank) return parts_.rank;
    if (const auto known = solver_->rank()) return known;
    return dimension() <= kSmallForm ? dense().rank() : std::nullopt;
  }

  double cutoff() const override { return 16 * rounding_of_sum(dimension()); }
  const StructuredMatrix* structure() const override { return &parts_; }

  const DenseCurvature& dense() const override {
    require_dense_size(dimension());
    const std::scoped_lock lock(mutex_);
    if (!dense_) {
      Matrix A =
          product(parts_.columns * parts_.weights.asDiagonal(), parts_.columns, Transposed::kNo, Transposed::kYes);
      A.diagonal() += parts_.diagonal;
      if (parts_.sparse.nonZeros() > 0) A += parts_.sparse;
      for (Index i = 0; parts_.product && i < dimension(); ++i) {
        A.col(i) += checked_product(parts_, Vector::Unit(dimension(), i));
      }
      dense_ = DenseCurvature::checked(std::move(A), is_low_rank(parts_) ? kFloat64 : parts_.rounding);
    }
    return *dense_;
  }

 private:
  /// At the optimum, x' A x and b' x are both the gain. An iteration may also have overlooked features of small units.
  [[nodiscard]] bool solves(const Vector& x, const Vector& b) const {
    const double tolerance = std::max(1e-6, 64 * parts_.rounding);
    const Vector scale = diagonal().cwiseSqrt();
    if (is_low_rank(parts_)) {
      const double cancelled = cutoff() * b.cwiseProduct(x).cwiseAbs().sum();
      return std::abs(energy(x) - b.dot(x)) <= tolerance * energy(x) + cancelled;
    }
    const auto in_own_units = [&](const Vector& v) {
      return (scale.array() > 0).select(v.array() / scale.array(), 0.0).matrix().norm();
    };
    return in_own_units(apply(x) - b) <= tolerance * in_own_units(b);
  }

  StructuredMatrix parts_;
  std::unique_ptr<StructureSolver> solver_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const DenseCurvature> dense_;
};

}  // namespace

double rounding_of_sum(Index terms) { return kFloat64 * (4 + std::sqrt(static_cast<double>(terms))); }

bool is_low_rank(const StructuredMatrix& parts) { return parts.sparse.nonZeros() == 0 && !parts.product; }

Vector multiply(const StructuredMatrix& parts, const Vector& x) {
  Vector result = parts.diagonal.cwiseProduct(x);
  result.noalias() += parts.columns * parts.weights.cwiseProduct(parts.columns.transpose() * x).eval();
  if (parts.sparse.nonZeros() > 0) result += parts.sparse * x;
  if (parts.product) result += checked_product(parts, x);
  return result;
}

std::shared_ptr<const Curvature> structured_curvature(StructuredMatrix parts, Index dimension) {
  Vector diagonal = complete(parts, dimension);
  return std::make_shared<StructuredCurvature>(std::move(parts), std::move(diagonal));
}

void add_to(StructuredMatrix& sum, const StructuredMatrix& parts, double weight) {
  const Index d = parts.diagonal.size();
  if (sum.diagonal.size() == 0) sum.diagonal = Vector::Zero(d);
  sum.diagonal += weight * parts.diagonal;
  sum.rounding = std::max(sum.rounding, parts.rounding);
  const Index added = parts.weights.size();
  sum.columns.conservativeResize(d, sum.weights.size() + added);
  sum.columns.rightCols(added) = parts.columns;
  sum.weights.conservativeResize(sum.columns.cols());
  sum.weights.tail(added) = weight * parts.weights;
  if (parts.sparse.nonZeros() > 0) {
    if (sum.sparse.size() == 0) sum.sparse.resize(d, d);
    sum.sparse += weight * parts.sparse;
  }
  if (!parts.product) return;
  if (!sum.product) sum.product_diagonal = Vector::Zero(d);
  sum.product_diagonal += weight * parts.product_diagonal;
  sum.product = [before = sum.product, next = parts.product, weight](const Vector& x) {
    Vector result = weight * next(x);
    if (before) result += before(x);
    return result;
  };
}

std::shared_ptr<const DenseCurvature> restricted_matrix(const Curvature& A, const Matrix& basis, const Vector& scale) {
  Matrix small(basis.cols(), basis.cols());
  constexpr Index kBlock = 32;
  for (Index first = 0; first < basis.cols(); first += kBlock) {
    Matrix images(basis.rows(), std::min(kBlock, basis.cols() - first));
    for (Index k = 0; k < images.cols(); ++k) images.col(k) = A.apply(basis.col(first + k));
    const Index height = first + images.cols();
    small.block(0, first, height, images.cols()) = product(basis.leftCols(height), images, Transposed::kYes);
  }
  mirror_upper(small);
  // A low-rank part can make one column's energy far larger than the diagonal suggests.
  const Vector size = scale.cwiseMax(small.diagonal().cwiseAbs().cwiseSqrt());
  return DenseCurvature::checked(std::move(small), rounding_of_sum(basis.rows()), size);
}

QuadraticForm on_features(const QuadraticForm& form, const Order& features) {
  Eigen::SparseMatrix<double> basis(form.dimension(), std::ssize(features));
  basis.reserve(Eigen::VectorXi::Ones(basis.cols()));
  for (Index k = 0; k < basis.cols(); ++k) basis.insert(features[k], k) = 1;
  const StructuredMatrix* whole = curvature_of(form).structure();
  if (whole == nullptr) return form.restricted(basis);
  StructuredMatrix part{.diagonal = whole->diagonal(features),
                        .columns = whole->columns(features, Eigen::placeholders::all),
                        .weights = whole->weights,
                        .rounding = whole->rounding};
  if (whole->sparse.nonZeros() > 0) part.sparse = basis.transpose() * whole->sparse * basis;
  if (whole->product) {
    part.product = [basis, inner = whole->product](const Vector& x) {
      return Vector(basis.transpose() * inner(basis * x));
    };
    part.product_diagonal = whole->product_diagonal(features);
  }
  return form_of(structured_curvature(std::move(part), std::ssize(features)), form.b()(features), form.c());
}

}  // namespace detail

QuadraticForm structured_form(StructuredMatrix A, Vector b, double c) {
  detail::drop_wrong_diagonal(A, b.size());
  auto curvature = detail::structured_curvature(std::move(A), b.size());
  return detail::form_of(std::move(curvature), std::move(b), c);
}

}  // namespace incompat

// The iterative solver of a pair. With S the balanced sum, the joint optimum for any weights is a rational function
// of S^+ A1 applied to the gap between the optima, so one Krylov subspace serves every weight, and the dense solver
// does the rest inside it.
#include "analysis/split.hpp"
#include "support/interrupt.hpp"

namespace incompat::detail {
namespace {

/// A vector that shrinks to this share when the basis is taken out of it adds only rounding.
constexpr double kNothingNew = 1e-11;

/// The basis grows until the indices change by less than the first share. Within the second, they count as converged.
constexpr double kSettled = 1e-8;
constexpr double kCloseEnough = 1e-5;

/// The basis is held to about this many numbers, 128 MB.
constexpr Index kMostBasisEntries = Index{1} << 24;

class KrylovBasis {
 public:
  KrylovBasis(const Curvature& A, const Curvature& sum) : A_(&A), sum_(&sum), basis_(A.dimension(), 0) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Matrix matrix() const { return basis_.leftCols(size_); }
  [[nodiscard]] bool exhausted() const { return expanded_ == size_ || size_ == basis_.rows(); }

  void add(Vector vector) {
    const double before = vector.norm();
    // Twice, since one pass of Gram-Schmidt leaves a nearly dependent vector far from orthogonal.
    for (int pass = 0; pass < 2; ++pass) {
      vector -= product(basis_.leftCols(size_), product(basis_.leftCols(size_), vector, Transposed::kYes));
    }
    if (!(vector.norm() > kNothingNew * before)) return;
    if (size_ == basis_.cols()) basis_.conservativeResize(Eigen::NoChange, size_ + 16);
    basis_.col(size_++) = vector.normalized();
  }

  void grow_to(Index size) {
    while (size_ < size && !exhausted()) {
      allow_interrupt();
      // Adding S v keeps the right side well inside the range, even where A v is only rounding.
      const Vector v = basis_.col(expanded_++);
      add(sum_->solve(A_->apply(v) / A_->trace_or_one() + sum_->apply(v), 0));
    }
  }

 private:
  const Curvature* A_;
  const Curvature* sum_;
  Matrix basis_;
  Index size_ = 0;
  Index expanded_ = 0;
};

}  // namespace

void Split::solve_iteratively(Index fixed_size) {
  solver_ = Solver::kIterative;
  const Index d = forms_[0].dimension();
  if (!sum_) {
    StructuredMatrix sum;
    for (const int which : {0, 1}) add_to(sum, *curvature(which).structure(), 1 / curvature(which).trace_or_one());
    sum_ = structured_curvature(std::move(sum), d);
  }
  KrylovBasis krylov(curvature(0), *sum_);
  krylov.add(gap());
  // The pattern index needs the part of 1 that lies in the range.
  const Vector ones = Vector::Ones(d);
  if (sum_->energy(ones) > sum_->cutoff() * sum_->trace()) {
    krylov.add(sum_->rank() == d ? ones : sum_->solve(sum_->apply(ones), 0));
  }

  const Index most = fixed_size > 0 ? fixed_size : std::clamp<Index>(kMostBasisEntries / d, 64, kSmallForm);
  Eigen::Array3d before = Eigen::Array3d::Constant(-1);
  for (Index size = fixed_size > 0 || d <= kSmallForm ? most : 12;; size = std::min(most, size * 3 / 2)) {
    krylov.grow_to(size);
    const Matrix basis = krylov.matrix();
    const auto restricted = [&](const Curvature& A) {
      return restricted_matrix(A, basis,
                               Vector::Constant(basis.cols(), std::sqrt(A.trace_or_one() / static_cast<double>(d))));
    };
    use_restricted(*restricted(curvature(0)), *restricted(curvature(1)), Subspace(basis));
    invariant_ = krylov.exhausted();
    const Eigen::Array3d now(contributions().sum(), relative().value(), pattern().value());
    const auto settled = [&](double tolerance) { return ((now - before).abs() <= tolerance * now).all(); };
    converged_ = invariant_ || settled(kCloseEnough);
    if (invariant_ || settled(kSettled) || size >= most) return;
    before = now;
  }
}

}  // namespace incompat::detail

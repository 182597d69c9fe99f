#include <Eigen/LU>
#include <Eigen/SparseCholesky>

#include "forms/structure.hpp"
#include "support/interrupt.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

constexpr int kMostSteps = 5000;
constexpr double kAim = 1e-13;
constexpr double kAccepted = 1e-9;
constexpr std::string_view kIndefinite = "A is indefinite: it has a negative eigenvalue, so the form has no minimum.";

/// Conjugate gradients from zero. Eigen's own does not report negative curvature, and takes no sum of parts.
///
/// The iterates stay in range(A), and so end at the solution of least norm, if the preconditioner commutes with A.
/// Stored parts get (A + shift)^-1, by sparse Cholesky and Woodbury's identity. A matrix-free part gets the diagonal
/// when A is surely definite, and otherwise nothing.
class IterativeSolver final : public StructureSolver {
 public:
  IterativeSolver(const StructuredMatrix& parts, const Vector& diagonal)
      : parts_(&parts), definite_(parts.diagonal.minCoeff() > 0 && (parts.weights.array() >= 0).all()) {
    if (parts.product) {
      jacobi_ = definite_ ? Vector(diagonal.cwiseInverse()) : Vector::Ones(diagonal.size());
      return;
    }
    Eigen::SparseMatrix<double> shifted = parts.sparse;
    shifted += Vector(parts.diagonal.array() + 1e-6 * diagonal.mean()).asDiagonal();
    sparse_.compute(shifted);
    require(sparse_.info() == Eigen::Success, kIndefinite);
    if (parts.columns.cols() == 0) return;
    solved_columns_ = sparse_.solve(parts.columns);
    Matrix capacitance = parts.weights.asDiagonal() * product(parts.columns, solved_columns_, Transposed::kYes);
    capacitance.diagonal().array() += 1;
    capacitance_.compute(capacitance);
  }

  Vector solve(const Vector& b, double /*c*/) const override {
    Vector x = Vector::Zero(b.size());
    Vector best = x;
    Vector residual = b;
    Vector direction = precondition(residual);
    double alignment = residual.dot(direction);
    double least = b.norm();
    int step = 0;
    for (; step < kMostSteps && least > kAim * b.norm(); ++step) {
      allow_interrupt();
      const Vector image = multiply(*parts_, direction);
      const double curvature = direction.dot(image);
      require(curvature >= -1e-6 * direction.norm() * image.norm() || least <= kAccepted * b.norm(), kIndefinite);
      if (!(curvature > 0)) break;
      x += alignment / curvature * direction;
      residual -= alignment / curvature * image;
      if (residual.norm() < least) {
        least = residual.norm();
        best = x;
      } else if (least <= kAccepted * b.norm() && residual.norm() > 100 * least) {
        break;  // rounding has put a little of the residual outside the range
      }
      const Vector preconditioned = precondition(residual);
      const double before = std::exchange(alignment, residual.dot(preconditioned));
      direction = preconditioned + alignment / before * direction;
    }
    const double left = (multiply(*parts_, best) - b).norm() / b.norm();
    require(left <= kAccepted,
            "conjugate gradients did not converge: the relative residual is {:.1e} after {} steps. Either b has a "
            "part outside the range of A, or A is too ill-conditioned to iterate on; give it as a dense matrix.",
            left, step);
    return best;
  }

  std::optional<Index> rank() const override {
    return definite_ ? std::optional(parts_->diagonal.size()) : std::nullopt;
  }

 private:
  [[nodiscard]] Vector precondition(const Vector& residual) const {
    if (parts_->product) return residual.cwiseProduct(jacobi_);
    Vector x = sparse_.solve(residual);
    if (solved_columns_.size() == 0) return x;
    const Vector along = parts_->weights.cwiseProduct(parts_->columns.transpose() * x);
    return x - solved_columns_ * capacitance_.solve(along);
  }

  const StructuredMatrix* parts_;
  bool definite_;
  Vector jacobi_;
  Eigen::SimplicialLLT<Eigen::SparseMatrix<double>> sparse_;
  Matrix solved_columns_;
  Eigen::PartialPivLU<Matrix> capacitance_;
};

}  // namespace

std::unique_ptr<StructureSolver> iterative_solver(const StructuredMatrix& parts, const Vector& diagonal) {
  return std::make_unique<IterativeSolver>(parts, diagonal);
}

}  // namespace incompat::detail

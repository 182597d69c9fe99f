#include <Spectra/SymGEigsSolver.h>

#include "analysis/split.hpp"

namespace incompat::detail {
namespace {

constexpr Index kSought = 6;
constexpr Index kSubspace = 30;
constexpr Index kRestarts = 8;

/// weight * A + S in the shape that Spectra asks for. With S added, no start vector is mapped to zero.
struct Operator {
  using Scalar = double;

  const Curvature* A;
  double weight;
  const Curvature* sum;

  [[nodiscard]] Index rows() const { return sum->dimension(); }
  [[nodiscard]] Index cols() const { return rows(); }

  void perform_op(const double* in, double* out) const {
    const Vector x = Eigen::Map<const Vector>(in, rows());
    Eigen::Map<Vector> result(out, rows());
    result = sum->apply(x);
    if (weight != 0) result += weight * A->apply(x);
  }

  void solve(const double* in, double* out) const {
    Eigen::Map<Vector>(out, rows()) = sum->solve(Eigen::Map<const Vector>(in, rows()), 0);
  }
};

}  // namespace

ExtremeModes extreme_modes(const Split& split) {
  const Curvature& A = curvature_of(split.form(0));
  const Curvature& sum = split.balanced_sum();
  const Index d = A.dimension();
  ExtremeModes result{.vectors = Matrix(d, 0)};
  // Spectra needs a definite right side, and does not check it.
  if (sum.rank() != d || d <= kSubspace) return result;

  Operator left{&A, 1 / A.trace_or_one(), &sum};
  Operator right{&A, 0, &sum};
  Spectra::SymGEigsSolver<Operator, Operator, Spectra::GEigsMode::RegularInverse> solver(left, right, kSought,
                                                                                         kSubspace);
  try {
    solver.init();
    solver.compute(Spectra::SortRule::BothEnds, kRestarts, 1e-10, Spectra::SortRule::SmallestAlge);
  } catch (const std::runtime_error&) {
    return result;  // a breakdown is reported like any other failure to converge
  }
  // Spectra may return a vector that has not converged, or the same one twice, so each is checked here.
  const Matrix found = solver.eigenvectors();
  for (Index k = 0; k < found.cols(); ++k) {
    const Vector v = found.col(k) / std::sqrt(sum.energy(found.col(k)));
    const Vector image = sum.apply(v);
    const double residual = ((A.apply(v) - A.energy(v) * image) / A.trace_or_one()).norm();
    const bool independent = (result.vectors.transpose() * image).norm() < 1e-6;
    if (!(residual <= 1e-8 * image.norm()) || !independent) continue;
    result.vectors.conservativeResize(Eigen::NoChange, result.vectors.cols() + 1);
    result.vectors.rightCols(1) = v;
  }
  result.complete = result.vectors.cols() == kSought;
  return result;
}

}  // namespace incompat::detail

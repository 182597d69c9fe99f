#include "analysis/pencil.hpp"

#include "forms/stack.hpp"

namespace incompat::detail {
namespace {

Stack balanced(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  Stack stack;
  stack.add(A1, 1 / trace1);
  stack.add(A2, 1 / trace2);
  return stack;
}

}  // namespace

Pencil::Pencil(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  if (!solve_by_matrices(A1, A2, trace1, trace2)) solve_by_roots(A1, A2, trace1, trace2);
  first_ *= trace1;
  second_ *= trace2;
}

void Pencil::clear_null_modes(Index rank1, Index rank2) {
  const Index only_second = std::max<Index>(0, first_.size() - rank1);
  const Index only_first = std::max<Index>(0, first_.size() - rank2);
  first_.head(only_second).setZero();
  second_.head(only_second).setOnes();
  first_.tail(only_first).setOnes();
  second_.tail(only_first).setZero();
}

/// The quick way: whiten by the sum's Cholesky factor, and diagonalise what becomes of A1. Its eigenvalues have an
/// absolute error, so it declines when one of them comes too near 0 or 1 to keep ten digits.
bool Pencil::solve_by_matrices(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  auto sum = balanced(A1, A2, trace1, trace2).factor_by_matrix();
  const Index rank1 = A1.factor().rank();
  const Index rank2 = A2.factor().rank();
  if (!sum || sum->rank() > rank1 + rank2) return false;
  const Index rank = sum->rank();
  const Order kept(sum->order().begin(), sum->order().begin() + rank);
  const Vector inverse = (std::sqrt(trace1) * sum->scale()(kept)).cwiseInverse();
  auto eigen = std::make_unique<SymmetricEigen>(congruence(
      inverse.asDiagonal() * A1.matrix()(kept, kept) * inverse.asDiagonal(), sum->triangle().leftCols(rank)));
  first_ = eigen->values();
  second_ = 1 - first_.array();
  const Vector shared = first_.cwiseMin(second_).segment(rank - rank1, rank1 + rank2 - rank);
  if ((shared.array() * sum->conditioning() < 1e-6).any()) return false;
  clear_null_modes(rank1, rank2);
  sum_ = std::make_unique<Factor>(std::move(*sum));
  eigen_ = std::move(eigen);
  return true;
}

/// The careful way, a cosine-sine decomposition: [R1; R2] = [Q1; Q2] R, and each mode is taken from the singular
/// values of whichever block is smaller on it, where they keep their digits.
void Pencil::solve_by_roots(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  auto [qr, sum] = balanced(A1, A2, trace1, trace2).factor_by_roots();
  const Matrix Q = qr.Q(sum.rank());
  const RightSingular cosines = right_singular(Q.topRows(A1.factor().rank()));
  first_ = cosines.values.reverse().cwiseAbs2();
  second_ = 1 - first_.array();
  rotation_ = cosines.vectors.rowwise().reverse();

  const Index high = (first_.array() > 0.5).count();
  const RightSingular sines = right_singular(product(Q.bottomRows(A2.factor().rank()), rotation_.rightCols(high)));
  rotation_.rightCols(high) = product(rotation_.rightCols(high), sines.vectors);
  second_.tail(high) = sines.values.cwiseAbs2();
  first_.tail(high) = 1 - second_.tail(high).array();
  clear_null_modes(A1.factor().rank(), A2.factor().rank());
  sum_ = std::make_unique<Factor>(std::move(sum));
}

Vector Pencil::rotate(const Vector& x, Transposed transposed) const {
  if (eigen_) return eigen_->apply(x, transposed);
  return transposed == Transposed::kYes ? Vector(rotation_.transpose() * x) : Vector(rotation_ * x);
}

Vector Pencil::coordinates(const Vector& x) const { return rotate(sum_->root_times(x), Transposed::kYes); }

Vector Pencil::vector(const Vector& y) const { return sum_->solve_root(rotate(y, Transposed::kNo)); }

Vector Pencil::covector(const Vector& y) const { return sum_->root_transposed_times(rotate(y, Transposed::kNo)); }

}  // namespace incompat::detail

#include "analysis/pencil.hpp"

#include "forms/stack.hpp"
#include "forms/structure.hpp"

namespace incompat::detail {
namespace {

/// The error in a mode's balance between the two forms from which the indices are called rough.
constexpr double kRoughFrom = 1e-6;

/// Where features' units differ by less than this factor between two forms, the sum's rank is as sure as their own.
constexpr double kLikeUnits = 1e4;

/// The most that rounding leaves of a null direction that two well-conditioned roots share, with a wide margin.
constexpr double kSharedNullPivot = 1e-11;

/// Factors whose squared pivots all exceed this seldom give a spectrum that is too wide.
constexpr double kWellConditioned = 1e-2;

/// An eigenvalue that is this share of the largest keeps ten digits.
constexpr double kTenDigits = 1e-6;

/// The rank of the sum, unless the two matrices share a null direction by more than chance.
Index generic_rank(const DenseCurvature& A1, const DenseCurvature& A2) {
  const Index features = (A1.diagonal().array() > 0 || A2.diagonal().array() > 0).count();
  return std::min(features, A1.factor().rank() + A2.factor().rank());
}

Stack balanced(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  Stack stack;
  stack.add(A1, 1 / trace1);
  stack.add(A2, 1 / trace2);
  return stack;
}

}  // namespace

bool have_unlike_units(const DenseCurvature& A1, const DenseCurvature& A2) {
  const auto in_both = (A1.diagonal().array() > 0 && A2.diagonal().array() > 0).eval();
  const Eigen::ArrayXd ratios = A1.factor().scale().array() / A2.factor().scale().array();
  const double least = in_both.select(ratios, std::numeric_limits<double>::infinity()).minCoeff();
  return in_both.select(ratios, 0.0).maxCoeff() > kLikeUnits * least;
}

Pencil::Pencil(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2, Kind kind)
    : kind_(kind) {
  const bool is_solved =
      !is_anchored() && (solve_by_second(A1, A2, trace1, trace2) || solve_by_matrices(A1, A2, trace1, trace2));
  if (!is_solved) solve_by_roots(A1, A2, trace1, trace2);
  if (stretch_.size() == 0) stretch_ = Vector::Ones(first_.size());
  is_rough_ = is_rough_ || may_be_rough(A1, A2, trace1 / trace2);
  first_ *= trace1;
  second_ *= trace2;
}

bool Pencil::may_be_rough(const DenseCurvature& A1, const DenseCurvature& A2, double trace_ratio) const {
  // In the sum, a feature of small units in one form hides behind its large units in the other. A direction that was
  // dropped from the sum may then be real.
  if (whitening_->rank() < generic_rank(A1, A2) && have_unlike_units(A1, A2)) return true;

  // Cosines and sines have an absolute error, which undoing the balance of the traces magnifies in the small ones.
  const double error = kFloat64 / std::sqrt(whitening_->conditioning());
  const double stretch = std::sqrt(trace_ratio);
  for (Index k = 0; k < first_.size(); ++k) {
    if (first_[k] == 0 || second_[k] == 0) continue;
    const double cosine = std::sqrt(first_[k]);
    const double sine = std::sqrt(second_[k]);
    if (error / std::min({1.0, cosine + sine / stretch, sine + cosine * stretch}) > kRoughFrom) return true;
  }
  return false;
}

void Pencil::clear_null_modes(Index rank1, Index rank2) {
  const Index only_second = std::max<Index>(0, first_.size() - rank1);
  const Index only_first = std::max<Index>(0, first_.size() - rank2);
  first_.head(only_second).setZero();
  second_.head(only_second).setOnes();
  first_.tail(only_first).setOnes();
  second_.tail(only_first).setZero();
}

/// The quickest way, for large matrices that are both clearly definite: whiten by the factor that A2 already has, which
/// gives the paper's own eigenproblem. It declines when its eigenvalues span too much to keep ten digits.
bool Pencil::solve_by_second(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  const auto suits = [](const Factor& factor) {
    return factor.dimension() > kSmallForm && factor.is_unpivoted() && factor.conditioning() > kWellConditioned;
  };
  if (!suits(A1.factor()) || !suits(A2.factor())) return false;
  const Vector units = std::sqrt(trace2 / trace1) * A1.factor().scale().cwiseQuotient(A2.factor().scale());
  if (units.minCoeff() < kWellConditioned * units.maxCoeff()) return false;
  auto eigen = std::make_unique<SymmetricEigen>(
      congruence_of_root(A1.factor().triangle() * units.asDiagonal(), A2.factor().triangle()));
  const Eigen::ArrayXd lambda = eigen->values();
  if (lambda.minCoeff() < kTenDigits * lambda.maxCoeff()) return false;
  first_ = lambda / (1 + lambda);
  second_ = 1 / (1 + lambda);
  stretch_ = ((1 + lambda) / trace2).sqrt();
  whitening_ = A2.shared_factor();
  eigen_ = std::move(eigen);
  return true;
}

/// The quick way: whiten by the sum's Cholesky factor, and diagonalise what becomes of A1. Its eigenvalues have an
/// absolute error, so it declines when one of them comes too near 0 or 1 to keep ten digits.
bool Pencil::solve_by_matrices(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  auto sum = balanced(A1, A2, trace1, trace2).factor_by_matrix();
  const Index rank1 = A1.factor().rank();
  const Index rank2 = A2.factor().rank();
  // A direction that the sum seems to lack may only be weak, and the roots resolve twice as many digits.
  if (!sum || sum->rank() != generic_rank(A1, A2)) return false;
  const Index rank = sum->rank();
  const Order kept(sum->order().begin(), sum->order().begin() + rank);
  const Vector inverse = (std::sqrt(trace1) * sum->scale()(kept)).cwiseInverse();
  auto eigen = std::make_unique<SymmetricEigen>(congruence(
      inverse.asDiagonal() * A1.matrix()(kept, kept) * inverse.asDiagonal(), sum->triangle().leftCols(rank)));
  first_ = eigen->values();
  second_ = 1 - first_.array();
  const Vector shared = first_.cwiseMin(second_).segment(rank - rank1, rank1 + rank2 - rank);
  if ((shared.array() * sum->conditioning() < kTenDigits).any()) return false;
  clear_null_modes(rank1, rank2);
  whitening_ = std::make_shared<Factor>(std::move(*sum));
  eigen_ = std::move(eigen);
  return true;
}

/// The careful way, a cosine-sine decomposition: [R1; R2] = [Q1; Q2] R, and each mode is taken from the singular
/// values of whichever block is smaller on it, where they keep their digits.
void Pencil::solve_by_roots(const DenseCurvature& A1, const DenseCurvature& A2, double trace1, double trace2) {
  auto [qr, sum] = balanced(A1, A2, trace1, trace2).factor_by_roots();
  // A matrix hides pivots up to the root of its rounding, but a null direction that two share is far flatter than that.
  const double flat = kSharedNullPivot / std::min(A1.factor().conditioning(), A2.factor().conditioning());
  const bool in_doubles = sum.cutoff() <= matrix_cutoff(A1.dimension(), kFloat64);
  is_rough_ = in_doubles && sum.rank() < qr.size() && qr.pivot(sum.rank()) > flat;
  const Matrix Q = qr.Q(sum.rank());
  const RightSingular cosines = right_singular(Q.topRows(A1.factor().rank()));
  first_ = cosines.values.reverse().cwiseAbs2();
  second_ = 1 - first_.array();
  rotation_ = cosines.vectors.rowwise().reverse();

  const Index high = (first_.array() > 0.5).count();
  if (is_anchored()) {
    split_high_modes_anchored(Q.topRows(A1.factor().rank()), Q.bottomRows(A2.factor().rank()), cosines.left, high);
  } else {
    split_high_modes(Q.bottomRows(A2.factor().rank()), high);
  }
  first_.tail(high) = 1 - second_.tail(high).array();
  clear_null_modes(A1.factor().rank(), A2.factor().rank());
  whitening_ = std::make_shared<Factor>(std::move(sum));
}

void Pencil::split_high_modes(const Matrix& Q2, Index high) {
  const RightSingular sines = right_singular(product(Q2, rotation_.rightCols(high)));
  rotation_.rightCols(high) = product(rotation_.rightCols(high), sines.vectors);
  second_.tail(high) = sines.values.cwiseAbs2();
}

/// The images of the modes must be orthogonal even where they are too short to have a direction of their own. So a
/// short one is a left singular vector, taken in the space that the long ones leave.
void Pencil::split_high_modes_anchored(const Matrix& Q1, const Matrix& Q2, const Matrix& left1, Index high) {
  const Index modes = first_.size();
  const Index low = modes - high;
  const Matrix long_images = product(Q2, rotation_.leftCols(low));
  const Qr taken(long_images);
  const Index room = Q2.rows() - low;
  Matrix short_images = product(Q2, rotation_.rightCols(high));
  for (auto image : short_images.colwise()) image = taken.apply(image, Transposed::kYes);
  const RightSingular sines = right_singular(short_images.bottomRows(room));
  rotation_.rightCols(high) = product(rotation_.rightCols(high), sines.vectors);

  // A mode that a form sees, by its rank, must not vanish in rounding.
  constexpr double kLeastSeen = kFloat64 * kFloat64 / 16;
  first_.head(low) = first_.head(low).cwiseMax(kLeastSeen);
  second_.tail(high) = sines.values.cwiseAbs2().cwiseMax(kLeastSeen);

  images_ = {Matrix::Zero(Q1.rows(), modes), Matrix::Zero(Q2.rows(), modes)};
  images_[0].rightCols(left1.cols()) = left1.rowwise().reverse();
  images_[0].rightCols(high) = product(Q1, rotation_.rightCols(high)).colwise().normalized();
  images_[1].leftCols(low) = long_images.colwise().normalized();
  images_[1].block(low, low, room, sines.left.cols()) = sines.left;
  for (Index k = low; k < modes; ++k) images_[1].col(k) = taken.apply(images_[1].col(k), Transposed::kNo);
}

Vector Pencil::coordinates_from_image(int which, const Vector& image) const {
  const Eigen::ArrayXd curvatures = which == 0 ? first_ : second_;
  const Eigen::ArrayXd along = images_.at(which).transpose() * image;
  return (curvatures > 0).select(along / curvatures.sqrt(), 0.0);
}

Vector Pencil::rotate(const Vector& x, Transposed transposed) const {
  if (eigen_) return eigen_->apply(x, transposed);
  return times(rotation_, x, transposed);
}

Vector Pencil::coordinates(const Vector& x) const {
  return rotate(whitening_->root_times(x), Transposed::kYes).cwiseProduct(stretch_);
}

Vector Pencil::vector(const Vector& y) const {
  return whitening_->solve_root(rotate(y.cwiseQuotient(stretch_), Transposed::kNo));
}

Matrix Pencil::vectors(const Matrix& Y) const {
  const Matrix shrunk = Y.array().colwise() / stretch_.array();
  return whitening_->solve_root_for_all(eigen_ ? eigen_->apply_to_all(shrunk) : product(rotation_, shrunk));
}

Vector Pencil::covector(const Vector& y) const {
  return whitening_->root_transposed_times(rotate(y.cwiseProduct(stretch_), Transposed::kNo));
}

}  // namespace incompat::detail

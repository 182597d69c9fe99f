#include "analysis/split.hpp"
#include "support/interrupt.hpp"

#include <algorithm>

namespace incompat::detail {
namespace {

/// A gain is a square, so this share of it is a relative error of 1e-11 in the optimum: about what a solve leaves
/// behind when the true optimum is constant, and so has no pattern.
constexpr double kRoundingOfGain = 1e-22;

/// 1' A 1 sums d^2 entries that may cancel, so it is never trusted below this share of the trace.
constexpr double kRoundingOfLevel = 1e-13;

/// What is left of a form once it is minimised over added multiples of 1.
struct Pattern {
  double level = 0;  ///< 1' A 1, or 0 when the form ignores the level
  double trace = 0;
  double gain = 0;
  double tolerance = 0;
};

Pattern pattern_of(const QuadraticForm& form) {
  const Curvature& A = curvature_of(form);
  const Vector ones = Vector::Ones(A.dimension());
  Pattern pattern{A.energy(ones), A.trace(), form.gain(), std::max(A.cutoff(), kRoundingOfLevel)};
  if (pattern.level <= pattern.tolerance * A.trace()) {
    pattern.level = 0;
    return pattern;
  }
  // Minimising over the level turns A into A - (A 1)(A 1)' / (1' A 1). Its trace and gain follow without forming it.
  const Vector along = A.apply(ones);
  pattern.trace -= (along / std::sqrt(pattern.level)).squaredNorm();
  pattern.gain = A.energy(form.optimum() - along.dot(form.optimum()) / pattern.level * ones);
  if (pattern.trace <= 16 * pattern.tolerance * A.trace()) pattern.trace = 0;
  if (pattern.gain <= kRoundingOfGain * form.gain()) pattern.gain = 0;
  return pattern;
}

}  // namespace

Split::Split(QuadraticForm first, QuadraticForm second, Solver solver) : forms_{std::move(first), std::move(second)} {
  require_same_dimension(forms_[0], forms_[1]);
  if (solver == Solver::kAutomatic) solver = forms_[0].dimension() > kSmallForm ? Solver::kLowRank : Solver::kDense;
  if (solver == Solver::kDense || curvature(0).structure() == nullptr || curvature(1).structure() == nullptr) {
    solve_dense();
  } else if (solver == Solver::kIterative || !solve_low_rank()) {
    solve_iteratively(0);
  }
}

Split::Split(QuadraticForm first, QuadraticForm second, const Split& like)
    : forms_{std::move(first), std::move(second)} {
  const bool same_matrices = &curvature(0) == &like.curvature(0) && &curvature(1) == &like.curvature(1);
  const bool structured = curvature(0).structure() != nullptr && curvature(1).structure() != nullptr;
  if (like.solver_ == Solver::kDense && same_matrices) {
    use(like.pencil_);
  } else if (like.solver_ == Solver::kDense || !structured) {
    solve_dense();
  } else if (like.solver_ == Solver::kIterative || !solve_low_rank()) {
    // The same number of steps leaves the same truncation error, which then cancels in the jackknife.
    if (same_matrices) sum_ = like.sum_;
    solve_iteratively(like.invariant_ ? 0 : like.space_->size());
  }
}

void Split::use(std::shared_ptr<const Pencil> pencil) {
  allow_interrupt();
  pencil_ = std::move(pencil);
  x_ = coordinates(gap());
}

void Split::use_restricted(const DenseCurvature& A1, const DenseCurvature& A2, Subspace space) {
  space_ = std::make_shared<Subspace>(std::move(space));
  use(std::make_shared<Pencil>(A1, A2, curvature(0).trace_or_one(), curvature(1).trace_or_one()));
}

void Split::solve_dense() {
  use(std::make_shared<Pencil>(curvature(0).dense(), curvature(1).dense(), curvature(0).trace_or_one(),
                               curvature(1).trace_or_one()));
}

bool Split::solve_low_rank() {
  const std::array matrices{curvature(0).structure(), curvature(1).structure()};
  Matrix needed(forms_[0].dimension(), 2);
  needed << gap(), Vector::Ones(needed.rows());
  auto space = Subspace::invariant(matrices, needed);
  if (!space) return false;
  solver_ = Solver::kLowRank;
  const auto A1 = space->restrict(*matrices[0]);
  const auto A2 = space->restrict(*matrices[1]);
  use_restricted(*A1, *A2, std::move(*space));
  return true;
}

bool Split::reaches_end(int which) const {
  if (invariant_) return true;
  // The subspace holds the whole null space when it has as many flat modes as the form lacks rank.
  const auto rank = forms_.at(which).rank();
  return rank && ((which == 0 ? a() : e()).array() == 0).count() >= forms_[0].dimension() - *rank;
}

Vector Split::coordinates(const Vector& vector) const {
  return pencil_->coordinates(space_ ? space_->project(vector) : vector);
}

Vector Split::vector(const Vector& coordinates) const {
  const Vector result = pencil_->vector(coordinates);
  return space_ ? space_->lift(result) : result;
}

Vector Split::stiffness(Weights weights) const {
  const Eigen::ArrayXd first = weights.first * a().array();
  const Eigen::ArrayXd second = weights.second * e().array();
  return (first > 0 && second > 0).select(1 / (1 / first + 1 / second), 0.0);
}

Vector Split::contributions(Weights weights) const { return stiffness(weights).cwiseProduct(x_).cwiseProduct(x_); }

Ratio Split::relative() const {
  const auto d = static_cast<double>(forms_[0].dimension());
  const Weights weights{d / curvature(0).trace_or_one(), d / curvature(1).trace_or_one()};
  return {contributions(weights).sum(), weights.first * forms_[0].gain() + weights.second * forms_[1].gain()};
}

Ratio Split::pattern() const {
  const Pattern first = pattern_of(forms_[0]);
  const Pattern second = pattern_of(forms_[1]);
  if (first.trace == 0 || second.trace == 0) return {0, 1};
  const auto d = static_cast<double>(forms_[0].dimension());
  const Weights weights{d / first.trace, d / second.trace};
  // Freeing each form's level lets the gap between the optima slide along 1.
  const Vector spring = stiffness(weights);
  const Vector ones = coordinates(Vector::Ones(forms_[0].dimension()));
  const double resistance = spring.dot(ones.cwiseAbs2());
  // A form that ignores the level resists no slide, and then dividing by the resistance would only magnify rounding.
  const double softer = std::min(weights.first * first.level, weights.second * second.level);
  const bool slides = softer > 0 && resistance > std::max(first.tolerance, second.tolerance) * softer;
  const Vector gap = slides ? Vector(x_ - spring.dot(ones.cwiseProduct(x_)) / resistance * ones) : x_;
  const double gain = weights.first * first.gain + weights.second * second.gain;
  return {gain > 0 ? spring.dot(gap.cwiseAbs2()) : 0, gain};
}

Vector Split::share_of_first(Weights weights) const {
  const Eigen::ArrayXd first = weights.first * a().array();
  const Eigen::ArrayXd total = first + weights.second * e().array();
  return (total > 0).select(first / total, (a().array() > 0).cast<double>());
}

Vector Split::attribution(Weights weights) const {
  return forms_[1].optimum() + vector(x_.cwiseProduct(share_of_first(weights)));
}

std::array<double, 2> Split::regrets(Weights weights) const {
  std::array<double, 2> regrets{};
  for (Index k = 0; k < x_.size(); ++k) {
    if (a()[k] == 0 || e()[k] == 0) continue;
    const double first = weights.first * a()[k];
    const double second = weights.second * e()[k];
    regrets[0] += a()[k] * std::pow(x_[k] * (second / (first + second)), 2);
    regrets[1] += e()[k] * std::pow(x_[k] * (first / (first + second)), 2);
  }
  return regrets;
}

Vector Split::tension() const {
  // A Krylov subspace holds the optima, but not their images under A.
  if (solver_ == Solver::kIterative) return curvature(0).apply(forms_[0].optimum() - attribution({}));
  const Vector result = pencil_->covector(stiffness({}).cwiseProduct(x_));
  return space_ ? space_->lift(result) : result;
}

}  // namespace incompat::detail

#include "analysis/split.hpp"

#include <algorithm>

#include "support/interrupt.hpp"

namespace incompat::detail {
namespace {

/// A target is a difference of two outputs, and each is often rounded twice: after a product, and after a bias.
constexpr double kErrorsInTarget = 3;

/// Each coordinate of the gap is off by the rounding of the whole gap. Where the gap's energy is this many times the
/// gains, the index has no more than 12 digits of them left.
constexpr double kOversizedGap = 1e8;

/// The index may pass the sum of the gains by this share before that is more than rounding.
constexpr double kSlack = 1e-6;

}  // namespace

double loss_to_rounding(const QuadraticForm& form) {
  return std::pow(kErrorsInTarget * form.state().target_rounding, 2);
}

bool has_gain(const QuadraticForm& form) {
  // A b that is only the rounding of the targets' sums leaves this share of c.
  constexpr double kRoundingOfHeldOutGain = 1e-28;
  return form.gain() > std::max(loss_to_rounding(form), kRoundingOfHeldOutGain * std::abs(form.c())) &&
         std::isfinite(1 / form.gain());
}

Split::Split(QuadraticForm first, QuadraticForm second, Solver solver) : forms_{std::move(first), std::move(second)} {
  require_same_dimension(forms_[0], forms_[1]);
  own_patterns_ = {pattern_of(forms_[0]), pattern_of(forms_[1])};
  if (solver == Solver::kAutomatic) solver = forms_[0].dimension() > kSmallForm ? Solver::kLowRank : Solver::kDense;
  if (solver == Solver::kDense || curvature(0).structure() == nullptr || curvature(1).structure() == nullptr) {
    solve_dense();
  } else if (solver == Solver::kIterative || !solve_low_rank()) {
    solve_iteratively(0);
  }
  form_patterns_if_needed();
}

Split::Split(std::array<QuadraticForm, 2> patterns) : forms_(std::move(patterns)) { solve_dense(); }

Split::Split(QuadraticForm first, QuadraticForm second, const Split& like)
    : forms_{std::move(first), std::move(second)} {
  own_patterns_ = {pattern_of(forms_[0]), pattern_of(forms_[1])};
  const bool same_matrices = &curvature(0) == &like.curvature(0) && &curvature(1) == &like.curvature(1);
  const bool structured = curvature(0).structure() != nullptr && curvature(1).structure() != nullptr;
  if (like.solver_ == Solver::kDense && same_matrices) {
    use(like.pencil_);
    hold_within_gains();
  } else if (like.solver_ == Solver::kDense || !structured) {
    solve_dense();
  } else if (like.solver_ == Solver::kIterative || !solve_low_rank()) {
    // The same number of steps leaves the same truncation error, which then cancels in the jackknife.
    if (same_matrices) sum_ = like.sum_;
    solve_iteratively(like.invariant_ ? 0 : like.space_->size());
  }
  form_patterns_if_needed();
}

/// With unlike units, each form's level lies in features that the other hardly sees, and what resists a slide along 1
/// is lost in rounding.
void Split::form_patterns_if_needed() {
  if (solver_ != Solver::kDense || !have_unlike_units(curvature(0).dense(), curvature(1).dense())) return;
  auto patterns = formed_patterns(forms_);
  if (!patterns) return;
  patterns_ = std::make_shared<const Split>(Split(std::move(*patterns)));
  is_rough_ = is_rough_ || !patterns_->converged();
}

void Split::use(std::shared_ptr<const Pencil> pencil) {
  allow_interrupt();
  pencil_ = std::move(pencil);
  is_rough_ = pencil_->is_rough() || forms_[0].state().rank_in_doubt || forms_[1].state().rank_in_doubt;
  x_ = pencil_->is_anchored() ? Vector(position(0) - position(1)) : coordinates(gap());
  ones_ = coordinates(Vector::Ones(forms_[0].dimension()));
}

bool Split::gap_is_oversized() const {
  const double gains = forms_[0].gain() / curvature(0).trace_or_one() + forms_[1].gain() / curvature(1).trace_or_one();
  // Undoing the balance of the traces magnifies the error on the heavier form.
  const double energy = std::max(curvature(0).trace(), curvature(1).trace()) * x_.squaredNorm();
  return x_.squaredNorm() > kOversizedGap * gains || energy > kOversizedGap * (forms_[0].gain() + forms_[1].gain());
}

/// The zero attribution leaves a regret of the two gains, so no index is larger.
void Split::hold_within_gains() {
  const double index = contributions().sum();
  const double gains = forms_[0].gain() + forms_[1].gain();
  if (!(index > gains) || !std::isfinite(index)) return;
  is_rough_ = is_rough_ || index > (1 + kSlack) * gains;
  x_ *= std::sqrt(gains / index) * (1 - static_cast<double>(x_.size() + 4) * kFloat64);
}

void Split::use_restricted(const DenseCurvature& A1, const DenseCurvature& A2, Subspace space) {
  space_ = std::make_shared<Subspace>(std::move(space));
  use(std::make_shared<Pencil>(A1, A2, curvature(0).trace_or_one(), curvature(1).trace_or_one()));
  hold_within_gains();
}

void Split::solve_dense() {
  const auto pencil = [&](Pencil::Kind kind) {
    return std::make_shared<Pencil>(curvature(0).dense(), curvature(1).dense(), curvature(0).trace_or_one(),
                                    curvature(1).trace_or_one(), kind);
  };
  use(pencil(Pencil::Kind::kPlain));
  if (gap_is_oversized()) use(pencil(Pencil::Kind::kAnchored));
  hold_within_gains();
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

Vector Split::position(int which) const {
  if (!pencil_->is_anchored()) return coordinates(form(which).optimum());
  const auto of = [&](int one) {
    return pencil_->coordinates_from_image(one, curvature(one).dense().factor().root_times(form(one).optimum()));
  };
  // Along a mode that this form does not see, any position is optimal, and the other form's is the useful one.
  return ((which == 0 ? a() : e()).array() > 0).select(of(which), of(1 - which));
}

Vector Split::vector(const Vector& coordinates) const {
  const Vector result = pencil_->vector(coordinates);
  return space_ ? space_->lift(result) : result;
}

Matrix Split::vectors(const Matrix& coordinates) const {
  Matrix result = pencil_->vectors(coordinates);
  if (!space_) return result;
  Matrix lifted(forms_[0].dimension(), result.cols());
  for (Index k = 0; k < result.cols(); ++k) lifted.col(k) = space_->lift(result.col(k));
  return lifted;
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
  return {contributions(weights).sum(), weights.of(forms_[0].gain(), forms_[1].gain()),
          weights.of(loss_to_rounding(forms_[0]), loss_to_rounding(forms_[1]))};
}

Ratio Split::pattern() const {
  const auto& [first, second] = own_patterns_;
  if (first.trace == 0 || second.trace == 0) return {0, 1};
  const auto d = static_cast<double>(forms_[0].dimension());
  const Weights weights{d / first.trace, d / second.trace};
  const double gain = weights.of(first.gain, second.gain);
  return {gain > 0 ? index_with_free_levels(weights) : 0, gain,
          weights.of(loss_to_rounding(forms_[0]), loss_to_rounding(forms_[1]))};
}

double Split::index_with_free_levels(Weights weights) const {
  if (patterns_) return patterns_->contributions(weights).sum();
  // Freeing each form's level lets the gap between the optima slide along 1.
  const Vector spring = stiffness(weights);
  const double resistance = spring.dot(ones_.cwiseAbs2());
  // A form that ignores the level resists no slide, and then dividing by the resistance would only magnify rounding.
  const Level& first = own_patterns_[0].level;
  const Level& second = own_patterns_[1].level;
  const double softer = std::min(weights.first * first.energy, weights.second * second.energy);
  const bool slides = softer > 0 && resistance > std::max(first.tolerance, second.tolerance) * softer;
  const Vector gap = slides ? Vector(x_ - spring.dot(ones_.cwiseProduct(x_)) / resistance * ones_) : x_;
  return spring.dot(gap.cwiseAbs2());
}

bool Split::is_within_rounding() const {
  const auto is_within = [](const Ratio& ratio) { return ratio.numerator <= ratio.rounding; };
  return is_within(relative()) && is_within(pattern());
}

std::optional<double> Split::level_share() const {
  const double index = contributions().sum();
  if (!(index > 0) || relative().value() <= kRoundingOnly || is_within_rounding()) return std::nullopt;
  return std::clamp(1 - index_with_free_levels({}) / index, 0.0, 1.0);
}

std::optional<double> Split::joint_share() const {
  if (!has_gain(forms_[0]) || !has_gain(forms_[1])) return std::nullopt;
  return std::clamp(1 - contributions({1 / forms_[0].gain(), 1 / forms_[1].gain()}).sum() / 2, 0.0, 1.0);
}

Vector Split::share_of_first(Weights weights) const {
  const Eigen::ArrayXd first = weights.first * a().array();
  const Eigen::ArrayXd total = first + weights.second * e().array();
  return (total > 0).select(first / total, (a().array() > 0).cast<double>());
}

Vector Split::attribution(Weights weights) const {
  if (!pencil_->is_anchored()) return forms_[1].optimum() + vector(x_.cwiseProduct(share_of_first(weights)));
  // Either optimum may be vast where the other form decides, so each gets its own share, and nothing is subtracted.
  const Eigen::ArrayXd second = weights.second * e().array();
  const Eigen::ArrayXd total = second + weights.first * a().array();
  const Vector share_of_second = (total > 0).select(second / total, (a().array() == 0).cast<double>());
  return vector(position(0).cwiseProduct(share_of_first(weights)) + position(1).cwiseProduct(share_of_second));
}

Matrix Split::attributions(std::span<const Weights> all) const {
  if (pencil_->is_anchored()) {
    Matrix result(forms_[0].dimension(), std::ssize(all));
    for (Index k = 0; k < result.cols(); ++k) result.col(k) = attribution(all[k]);
    return result;
  }
  Matrix steps(x_.size(), std::ssize(all));
  for (Index k = 0; k < steps.cols(); ++k) steps.col(k) = x_.cwiseProduct(share_of_first(all[k]));
  return vectors(steps).colwise() + forms_[1].optimum();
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

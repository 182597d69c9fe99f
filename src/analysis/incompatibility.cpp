#include "incompat/analysis/incompatibility.hpp"

#include "analysis/split.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

using detail::require;
using detail::Split;

/// A vector from an iteration is not exactly in a null space. Below this share of the trace, it counts as in it.
constexpr double kFlatShare = 1e-12;

/// Makes a mode from the two curvatures along a vector, and the positions of the two optima on it.
Mode mode_of(double a, double e, double first_optimum, double second_optimum, double contribution) {
  const double length = std::sqrt(a + e);
  return {.mu = a / (a + e),
          .lambda = e > 0 ? a / e : std::numeric_limits<double>::infinity(),
          .beta1 = a / length * first_optimum,
          .beta2 = e / length * second_optimum,
          .contribution = contribution};
}

std::vector<Mode> all_modes(const Split& split) {
  const Vector first = split.position(0);
  const Vector second = split.position(1);
  const Vector contributions = split.contributions();
  std::vector<Mode> modes;
  for (Index k = 0; k < first.size(); ++k) {
    modes.push_back(mode_of(split.a()[k], split.e()[k], first[k], second[k], contributions[k]));
  }
  return modes;
}

/// Returns the mode along an extreme vector, and rescales that vector to v' (A1 + A2) v = 1.
Mode mode_along(const Split& split, Eigen::Ref<Vector> v) {
  const auto curvature = [&](int which) {
    const detail::Curvature& A = detail::curvature_of(split.form(which));
    const double energy = A.energy(v);
    return energy > kFlatShare * A.trace_or_one() ? energy : 0;
  };
  const double a = curvature(0);
  const double e = curvature(1);
  const Vector image = split.balanced_sum().apply(v);
  const double contribution = std::pow(image.dot(split.gap()), 2) * a * e / (a + e);
  v /= std::sqrt(a + e);
  return mode_of(a, e, image.dot(split.form(0).optimum()), image.dot(split.form(1).optimum()), contribution);
}

/// What turns each mode's vector into the paper's. It is taken from lambda, since 1 - mu may have lost its digits.
Vector factors_to_paper(const std::vector<Mode>& modes, const QuadraticForm& second) {
  if (second.rank() != second.dimension()) return {};
  Vector factors = Vector::NullaryExpr(std::ssize(modes), [&](Index k) { return std::sqrt(1 + modes[k].lambda); });
  return factors.allFinite() ? factors : Vector();
}

detail::Weights weights_for(double weight) {
  require(weight >= 0 && weight <= 1, "the weight is {}. It must lie from 0 to 1.", weight);
  return {weight, 1 - weight};
}

}  // namespace

Incompatibility::Incompatibility(std::shared_ptr<const Split> split)
    : index(split->contributions().sum()),
      relative_index(split->relative().value()),
      pattern_index(split->pattern().value()),
      feature_map(split->tension().cwiseProduct(split->gap())),
      solver(split->solver()),
      converged(split->converged()),
      level_share(split->level_share()),
      joint_share(split->joint_share()),
      split_(std::move(split)) {
  require(std::isfinite(index), "the index is too large for double precision. Scale the forms down.");
  for (const int which : {0, 1}) {
    const double gain = split_->form(1 - which).gain();
    if (gain > detail::loss_to_rounding(split_->form(1 - which)) && split_->reaches_end(which)) {
      gain_kept.at(which) = 1 - split_->regrets(weights_for(1 - which)).at(1 - which) / gain;
    }
  }
  if (split_->has_true_modes()) {
    modes = all_modes(*split_);
  } else {
    detail::ExtremeModes extremes = detail::extreme_modes(*split_);
    extreme_vectors_ = std::move(extremes.vectors);
    modes_converged = extremes.complete;
    remainder = index;
    for (Index k = 0; k < extreme_vectors_.cols(); ++k) {
      modes.push_back(mode_along(*split_, extreme_vectors_.col(k)));
      remainder -= modes.back().contribution;
    }
  }
  to_paper_ = factors_to_paper(modes, split_->form(1));
  for (Index k = 0; k < to_paper_.size(); ++k) {
    modes[k].paper_beta1 = to_paper_[k] * modes[k].beta1;
    modes[k].paper_beta2 = to_paper_[k] * modes[k].beta2;
  }
}

Vector Incompatibility::mode_vector(Index mode) const {
  const Index count = split_->has_true_modes() ? split_->x().size() : extreme_vectors_.cols();
  require(mode >= 0 && mode < count, "there is no mode {}: the pair has {}.", mode, count);
  if (!split_->has_true_modes()) return extreme_vectors_.col(mode);
  return split_->vector(Vector::Unit(count, mode)) / std::sqrt(split_->a()[mode] + split_->e()[mode]);
}

Matrix Incompatibility::mode_vectors() const {
  if (!split_->has_true_modes()) return extreme_vectors_;
  require(split_->x().size() * feature_map.size() <= limits::kArrayElements,
          "{} modes of {} features are past the limit of {} values. Ask for one at a time.", split_->x().size(),
          feature_map.size(), limits::kArrayElements);
  return split_->vectors((split_->a() + split_->e()).cwiseSqrt().cwiseInverse().asDiagonal());
}

Matrix Incompatibility::paper_vectors() const {
  return to_paper_.size() == 0 ? Matrix() : Matrix(mode_vectors() * to_paper_.asDiagonal());
}

std::vector<Band> Incompatibility::bands(double resolution) const { return detail::bands_of(*split_, resolution); }

Vector Incompatibility::best_attribution(double weight) const { return split_->attribution(weights_for(weight)); }

std::array<double, 2> Incompatibility::best_scores(double weight) const {
  const auto regrets = split_->regrets(weights_for(weight));
  return {split_->form(0).minimum() + regrets[0], split_->form(1).minimum() + regrets[1]};
}

Incompatibility incompatibility(const QuadraticForm& first, const QuadraticForm& second,
                                const IncompatibilityOptions& options) {
  return Incompatibility(std::make_shared<Split>(first, second, options.solver));
}

double set_index(std::span<const QuadraticForm> forms) {
  const QuadraticForm sum = weighted_sum(forms);
  double index = 0;
  for (const QuadraticForm& form : forms) index += form.regret(sum.optimum());
  return index;
}

}  // namespace incompat

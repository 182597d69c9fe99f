#include "analysis/correlation.hpp"

#include <map>

#include "analysis/jackknife.hpp"
#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Values whose root mean square is within so many rounding errors are taken for rounding.
constexpr double kRoundingMargin = 3;

/// A difference of sums of squares keeps no digit below this share of them.
constexpr double kCancellation = 1e-13;

BitRows on_columns(const BitRows& sets, const Order& columns) {
  if (std::ssize(columns) == sets.columns()) return sets;
  BitRows result(sets.rows(), std::ssize(columns));
  for (Index row = 0; row < sets.rows(); ++row) {
    for (Index i = 0; i < result.columns(); ++i) {
      if (sets(row, columns[i])) result.set(row, i);
    }
  }
  return result;
}

Vector sizes_of(const BitRows& sets, const Order& active) {
  Vector is_active = Vector::Zero(sets.columns());
  is_active(active).setOnes();
  return sets.times(is_active);
}

Vector chances_of(const CorrelationDraws& draws) {
  const Vector weights = draws.weights.size() > 0 ? draws.weights : Vector::Ones(draws.effects.size());
  return weights / weights.sum();
}

/// What is left of the values after the best constant, and if `sizes` is not empty, the best multiple of it.
Vector residual_of(const Vector& values, const Vector& sizes, const Vector& chances) {
  Vector residual = values.array() - chances.dot(values);
  if (sizes.size() == 0 || sizes.minCoeff() == sizes.maxCoeff()) return residual;
  const Vector centred = sizes.array() - chances.dot(sizes);
  const Vector weighted = chances.cwiseProduct(centred);
  return residual - weighted.dot(residual) / weighted.dot(centred) * centred;
}

double spread_of(const Vector& residual, const Vector& chances) {
  return residual.cwiseProduct(chances.cwiseSqrt()).stableNorm();
}

/// On a saturated probability a few rare sets carry most of the effects' variance. A sample then tends to lack some of
/// them, and understates its own error. So its intervals are widened, the more the fewer its draws that count.
double widening_for(const Vector& residual) {
  constexpr double kDrawsAtDoubleWidth = 8;  // chosen so that boosted trees keep their coverage
  constexpr double kWidest = 3;
  const Eigen::ArrayXd squares = (residual / residual.cwiseAbs().maxCoeff()).array().square();
  const double draws_that_count = squares.sum() * squares.sum() / squares.square().sum();
  return std::min(kWidest, 1 + kDrawsAtDoubleWidth / draws_that_count);
}

double rounding_of_effects(const CorrelationDraws& draws) {
  return kRoundingMargin * std::max(draws.rounding, 16 * kFloat64 * draws.effects.cwiseAbs().maxCoeff());
}

/// Returns the partial correlation from the sums of the products of (1, size, sum, effect) over some draws.
double correlation_in(Eigen::Matrix4d products) {
  const Eigen::Vector4d whole = products.diagonal();
  for (const Index held : {0, 1}) {
    if (products(held, held) <= kCancellation * whole[held]) continue;
    products -= Eigen::Matrix4d(products.col(held) * products.row(held) / products(held, held));
  }
  if (products(2, 2) <= kCancellation * whole[2] || products(3, 3) <= kCancellation * whole[3]) return 0;
  return std::clamp(products(2, 3) / std::sqrt(products(2, 2) * products(3, 3)), -1.0, 1.0);
}

/// The form of masks and effects, centred anew for each choice of groups.
class CentredSample final : public Sample {
 public:
  /// Without `known`, the matrix is sampled too.
  CentredSample(BitRows sets, Vector effects, bool holds_size_fixed, std::shared_ptr<const Curvature> known)
      : Sample(facts_of_targets(effects, !known)),
        sets_(std::move(sets)),
        effects_(std::move(effects)),
        sizes_(holds_size_fixed ? sets_.times(Vector::Ones(sets_.columns())) : Vector()),
        known_(std::move(known)) {}

  QuadraticForm form_from(GroupSet groups) const override {
    const Order chosen = draws_in_groups(groups, sets_.rows());
    const BitRows sets = sets_.select(chosen);
    const auto n = static_cast<double>(chosen.size());
    const Vector sizes = sizes_.size() > 0 ? Vector(sizes_(chosen)) : Vector();
    const Vector y = residual_of(effects_(chosen), sizes, Vector::Constant(sets.rows(), 1 / n));
    const Vector b = sets.transposed_times(y) / n;
    if (known_) return form_of(known_, b, y.squaredNorm() / n);

    // In whole numbers as far as possible, so that a feature that is in no set, or in all, gets a row of exact zeros.
    const Matrix together = sets.gram();
    Matrix A = n * together - together.diagonal() * together.diagonal().transpose();
    if (const double of_sizes = A.sum(); sizes.size() > 0 && of_sizes > 0) {
      const Vector with_size = A.rowwise().sum();
      A = (of_sizes * A - with_size * with_size.transpose()) / of_sizes;
    }
    return QuadraticForm::from_matrices(A / (n * n), b, y.squaredNorm() / n, kCancellation);
  }

  void store(FormArrays& /*arrays*/) const override {}  // it is no metric, so it is never saved

 private:
  BitRows sets_;
  Vector effects_;
  Vector sizes_;
  std::shared_ptr<const Curvature> known_;
};

/// Under a law that treats all features alike, A has one eigenvalue along 1 and another across it. Each is a mean over
/// all draws and features, so it is known far better than any entry.
std::shared_ptr<const Curvature> exchangeable_matrix(const BitRows& sets, bool holds_size_fixed) {
  const auto a = static_cast<double>(sets.columns());
  const Eigen::ArrayXd sizes = sets.times(Vector::Ones(sets.columns()));
  const double along = holds_size_fixed ? 0 : (sizes - sizes.mean()).square().mean() / a;
  const double across = a > 1 ? (sizes * (a - sizes)).mean() / (a * (a - 1)) : 0;
  return structured_curvature({.diagonal = Vector::Constant(sets.columns(), across),
                               .columns = Vector::Ones(sets.columns()),
                               .weights = Vector::Constant(1, (along - across) / a)},
                              sets.columns());
}

SampledForm centred_form(const CorrelationDraws& draws, const BitRows& sets, const Vector& effects, bool is_thin) {
  if (draws.weights.size() == 0) {
    const auto known = is_thin ? exchangeable_matrix(sets, draws.holds_size_fixed) : nullptr;
    return SampledForm(std::make_shared<CentredSample>(sets, effects, draws.holds_size_fixed, known));
  }
  require(sets.rows() * sets.columns() <= limits::kArrayElements,
          "{} sets of {} features are past the limit on an array. Draw a sample of them.", sets.rows(), sets.columns());
  const Vector chances = chances_of(draws);
  const Vector sizes = draws.holds_size_fixed ? sets.times(Vector::Ones(sets.columns())) : Vector();
  Matrix G = sets.dense();
  for (Index i = 0; i < G.cols(); ++i) G.col(i) = residual_of(G.col(i), sizes, chances);
  return QuadraticForm::from_rows(G, effects, chances, kCancellation);
}

/// What the draws show when all sets of one size have one effect; empty if they have not.
std::optional<Signal> of_even_effects(const CorrelationDraws& draws, const Vector& sizes, Index features,
                                      bool input_has_effect) {
  std::map<double, Order> by_size;
  for (Index row = 0; row < sizes.size(); ++row) by_size[sizes[row]].push_back(row);
  const double rounding = rounding_of_effects(draws);
  double squares = 0;
  Index witnesses = 0;  // sets that moved the output, and did so just as others of their size
  for (const auto& [size, rows] : by_size) {
    const Eigen::ArrayXd effects = draws.effects(rows);
    squares += ((effects - effects.mean()) / (rounding > 0 ? rounding : 1)).square().sum();
    if (std::abs(effects.mean()) > rounding) witnesses += effects.size() - 1;
  }
  if (squares > static_cast<double>(sizes.size())) return std::nullopt;
  const bool is_shown = draws.weights.size() > 0 || witnesses >= std::min<Index>(features, kGroups) ||
                        (!input_has_effect && draws.effects.cwiseAbs().maxCoeff() <= rounding);
  return is_shown ? Signal::kNone : Signal::kTooFewDraws;
}

}  // namespace

CorrelationValue correlation_of(const CorrelationDraws& draws, const Order& active, const Vector& sums,
                                double rounding_of_sums) {
  const Vector chances = chances_of(draws);
  const Vector sizes = draws.holds_size_fixed ? sizes_of(draws.sets, active) : Vector();
  const Vector y = residual_of(draws.effects, sizes, chances);
  const Vector x = residual_of(sums, sizes, chances);
  if (spread_of(y, chances) <= rounding_of_effects(draws)) return {CorrelationValue::Lack::kEffectsAreEven};
  if (spread_of(x, chances) <= rounding_of_sums) return {CorrelationValue::Lack::kSumsAreEven};

  Matrix rows(y.size(), 4);
  rows << Vector::Ones(y.size()), sizes.size() > 0 ? sizes : Vector::Zero(y.size()), x / spread_of(x, chances),
      y / spread_of(y, chances);
  std::vector<Eigen::Matrix4d> of_groups(std::min<Index>(kGroups, y.size()), Eigen::Matrix4d::Zero());
  Eigen::Matrix4d of_all = Eigen::Matrix4d::Zero();
  for (Index i = 0; i < y.size(); ++i) {
    const Eigen::Vector4d row = rows.row(i);
    of_groups[i % kGroups] += chances[i] * row * row.transpose();
  }
  for (const Eigen::Matrix4d& products : of_groups) of_all += products;
  CorrelationValue result{.value = correlation_in(of_all)};
  if (draws.weights.size() > 0) return result;
  Vector without(std::ssize(of_groups));
  for (Index k = 0; k < without.size(); ++k) without[k] = correlation_in(of_all - of_groups[k]);
  const Eigen::ArrayXd pseudo = pseudo_values(result.value, without);
  result.pseudo_values = pseudo.mean() + widening_for(y) * (pseudo - pseudo.mean());
  return result;
}

Correlation::Correlation(const CorrelationDraws& draws, const Order& active, bool input_has_effect)
    : is_sampled_(draws.weights.size() == 0) {
  const Index features = std::ssize(active);
  const Vector sizes = sizes_of(draws.sets, active);
  const bool has_one_size = sizes.minCoeff() == sizes.maxCoeff();
  const bool ignores_level = draws.holds_size_fixed || has_one_size;
  if (features < (ignores_level ? 2 : 1)) {
    signal_ = Signal::kNone;
    return;
  }
  // A plain correlation can be earned by the level alone, so for it the effects must be even across the sizes too.
  const Vector strata = ignores_level ? sizes : Vector::Zero(sizes.size());
  if (const std::optional<Signal> even = of_even_effects(draws, strata, features, input_has_effect)) {
    signal_ = *even;
    return;
  }
  const bool is_thin = is_sampled_ && (sizes.size() < kRowsPerFeature * features || features > limits::kDenseFeatures);
  if (is_sampled_ && (sizes.size() < kGroups || (is_thin && !draws.is_exchangeable))) {
    signal_ = Signal::kTooFewDraws;
    best_ = 1;
    return;
  }
  is_isotropic_ = draws.is_exchangeable && ignores_level;

  const BitRows sets = on_columns(draws.sets, active);
  const Vector chances = chances_of(draws);
  const Vector residual = residual_of(draws.effects, draws.holds_size_fixed ? sizes : Vector(), chances);
  const double spread = spread_of(residual, chances);
  const SampledForm form = centred_form(draws, sets, residual / spread, is_thin);
  best_ = std::sqrt(std::min(1.0, form.form().gain() / form.form().c()));
  if (best_ * spread <= rounding_of_effects(draws) || best_ <= std::sqrt(kCancellation)) signal_ = Signal::kNone;
  if (is_sampled_) {
    widening_ = widening_for(residual);
    estimate_best(form);
  }
  if (signal_ == Signal::kClear)
    form_ = centred_form(draws, sets, residual / (spread * std::sqrt(form.form().gain())), is_thin);
}

void Correlation::estimate_best(const SampledForm& form) {
  Vector gains(kGroups);
  Vector variances(kGroups);
  for (int group = 0; group < kGroups; ++group) {
    const QuadraticForm without = without_group(form, group);
    gains[group] = without.gain();
    variances[group] = without.c();
  }
  gains = pseudo_values(form.form().gain(), gains);
  const Estimate explained = widened(ratio_of(gains, pseudo_values(form.form().c(), variances)), widening_);
  const auto root = [](double share) { return std::sqrt(std::clamp(share, 0.0, 1.0)); };
  estimate_ = {root(explained.value), root(explained.low), root(explained.high)};
  is_noisy_ = form.form().gain() > 2 * gains.mean();
  best_ = form.has_sampled_matrix() ? std::min(best_, estimate_->high) : estimate_->value;
  // An exact fit holds on any draws, though a heavy tail may leave the size of its gain in doubt.
  const bool is_exact_fit = form.has_sampled_matrix() && explained.low > 1 - std::sqrt(kCancellation);
  if (signal_ == Signal::kClear && !is_exact_fit && !(mean_of(gains).low > 0)) signal_ = Signal::kTooFewDraws;
}

double cosine_with_optimum(const QuadraticForm& form, const Vector& attribution) {
  const Curvature& A = curvature_of(form);
  const double size = attribution.size() > 0 ? attribution.cwiseAbs().maxCoeff() : 0;
  if (size == 0 || form.gain() == 0) return 0;
  const Vector scaled = attribution / size;
  const double energy = A.energy(scaled);
  if (energy <= kCancellation * kCancellation * A.trace()) return 0;
  return std::clamp(form.b().dot(scaled) / std::sqrt(energy * form.gain()), -1.0, 1.0);
}

}  // namespace incompat::detail

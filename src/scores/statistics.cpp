#include "scores/statistics.hpp"

#include "analysis/correlation.hpp"
#include "analysis/jackknife.hpp"
#include "forms/sample.hpp"
#include "sampling/random.hpp"
#include "scores/applicability.hpp"
#include "support/limits.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

bool is_constant(const Vector& values) { return are_tied(values.minCoeff(), values.maxCoeff()); }

}  // namespace

Order descending_order(const Vector& values, std::uint64_t stream) {
  Order order = Random(stream, 0).permutation(values.size());
  std::ranges::stable_sort(order, std::greater{}, [&](Index feature) { return values[feature]; });
  return order;
}

Vector scaled_by_max(const Vector& values) {
  const double largest = values.cwiseAbs().maxCoeff();
  return largest > 0 ? Vector(values / largest) : values;
}

double entropy_of(const Vector& masses) {
  // Subtracting from 0, unlike negating, never gives -0.
  return 0 - (masses.array() > 0).select(masses.array() * masses.array().log(), 0.0).sum();
}

std::optional<double> pearson(const Vector& one, const Vector& other) {
  if (is_constant(one) || is_constant(other)) return std::nullopt;
  const auto centred = [](const Vector& values) { return Vector(values.array() - values.mean()).stableNormalized(); };
  return std::clamp(centred(one).dot(centred(other)), -1.0, 1.0);
}

std::optional<double> spearman(const Vector& one, const Vector& other) {
  if (is_constant(one) || is_constant(other)) return std::nullopt;
  return pearson(ranks_of(one), ranks_of(other));
}

PairCounts count_pairs(const Vector& one, const Vector& other) {
  applies_if(one.size() <= limits::kDenseFeatures, "it compares every pair of features, and takes at most {}",
             limits::kDenseFeatures);
  PairCounts counts;
  for (Index i = 1; i < one.size(); ++i) {
    const Eigen::ArrayXd first = (one.head(i).array() - one[i]).sign();
    const Eigen::ArrayXd second = (other.head(i).array() - other[i]).sign();
    counts.concordant += static_cast<double>((first * second > 0).count());
    counts.discordant += static_cast<double>((first * second < 0).count());
    counts.tied_in_first += static_cast<double>((first == 0).count());
    counts.tied_in_second += static_cast<double>((second == 0).count());
    counts.tied_in_both += static_cast<double>((first == 0 && second == 0).count());
    counts.all += static_cast<double>(i);
  }
  return counts;
}

Score score_of_correlation(const CorrelationDraws& draws, const Order& active, const Vector& attribution) {
  const Vector sums = draws.sets.times(attribution);
  const double rounding = rounding_of_sums(attribution);
  const Vector ranks = draws.ranks_sums ? ranks_of(sums, rounding) : Vector();
  const CorrelationValue found = draws.ranks_sums ? correlation_of(draws, active, ranks, rounding_of_sums(ranks))
                                                  : correlation_of(draws, active, sums, rounding);
  if (found.lack == CorrelationValue::Lack::kNothing)
    return {.value = found.value, .pseudo_values = found.pseudo_values};
  if (found.lack == CorrelationValue::Lack::kEffectsAreEven) {
    return {.reason = draws.holds_size_fixed ? "the output changes only with the size of these sets, if at all"
                                             : "the output does not change on these sets"};
  }
  return {.reason = fmt::format("the attribution has the same sum on every set{}, so it has no correlation",
                                draws.holds_size_fixed ? " of one size" : "")};
}

Score mean_over_draws(const Vector& values) {
  if (values.size() < 2) return {.value = values.mean()};
  Vector sums = Vector::Zero(std::min<Index>(kGroups, values.size()));
  Vector counts = sums;
  for (Index i = 0; i < values.size(); ++i) {
    sums[i % kGroups] += values[i];
    counts[i % kGroups] += 1;
  }
  const Vector without = (sums.sum() - sums.array()) / (counts.sum() - counts.array());
  return {.value = values.mean(), .pseudo_values = pseudo_values(values.mean(), without)};
}

/// Only leaving out the largest draw changes the maximum, so the jackknife's error is the gap to the second largest.
Score max_over_draws(const Vector& values) {
  Index largest = 0;
  Score score{.value = values.maxCoeff(&largest)};
  if (values.size() < 2) return score;
  Vector others = values;
  others[largest] = 0;
  Vector without = Vector::Constant(std::min<Index>(kGroups, values.size()), values[largest]);
  without[largest % kGroups] = others.maxCoeff();
  score.pseudo_values = pseudo_values(values[largest], without);
  return score;
}

}  // namespace incompat::detail

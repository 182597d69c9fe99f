#include "tradeoffs/rank_search.hpp"

#include "scores/statistics.hpp"
#include "support/interrupt.hpp"

namespace incompat::detail {
namespace {

/// A step takes a product and a sort, which costs about as much as this many more features would.
constexpr Index kFeaturesForSort = 100;

/// The steps of one search take about a fifth of a second, whatever the size.
constexpr Index kWorkOfSearch = 600'000'000;
constexpr Index kMostAnnealingSteps = 40'000;

/// The first temperature is this over the number of sets, since more sets make the steps of the correlation finer.
constexpr double kHeat = 0.1;
constexpr double kCooling = 1e-3;

}  // namespace

RankSearch::RankSearch(const CorrelationDraws& draws, std::vector<Index> active)
    : sets_(draws.sets.dense()),
      effects_(Vector(draws.effects.array() - draws.effects.mean()).stableNormalized()),
      active_(std::move(active)) {}

double RankSearch::correlation(const Vector& attribution) const {
  const Vector sums = sets_ * attribution;
  const Index count = sums.size();
  std::vector<std::pair<double, double>> sorted(count);
  for (Index i = 0; i < count; ++i) sorted[i] = {sums[i], effects_[i]};
  std::ranges::sort(sorted, {}, &std::pair<double, double>::first);

  const double tolerance = rounding_of_sums(attribution);
  double product = 0;
  double squares = 0;
  for (Index first = 0, end = 1; first < count; first = end++) {
    double effects = sorted[first].second;
    for (; end < count && sorted[end].first - sorted[end - 1].first <= tolerance; ++end) effects += sorted[end].second;
    const double centred_rank = static_cast<double>(first + end - count) / 2;
    product += centred_rank * effects;
    squares += centred_rank * centred_rank * static_cast<double>(end - first);
  }
  return product / std::sqrt(squares);
}

/// One source often outweighs the rest by orders of magnitude, so a step's size is relative to one of the values. Zeros
/// and equal values make ties among the sums, which are right where the effects tie.
Vector RankSearch::neighbour_of(Vector values, Random& random) const {
  const auto any_feature = [&] { return active_[random.below(std::ssize(active_))]; };
  const Index feature = any_feature();
  const Index other = any_feature();
  const double kind = random.uniform();
  const double unit = std::abs(values[other]) > 0 ? std::abs(values[other]) : values.cwiseAbs().maxCoeff();
  const double step = unit * std::pow(10, 0.3 - 2.8 * random.uniform());
  const auto either_way = [&] { return 2 * random.uniform() - 1; };
  if (kind < 0.03) {
    values[feature] = 0;
  } else if (kind < 0.06) {
    values[feature] = values[other];
  } else if (kind < 0.09) {
    std::swap(values[feature], values[other]);
  } else if (kind < 0.6) {
    values[feature] += step * either_way();
  } else if (kind < 0.8) {
    values[feature] += step * either_way();
    values[other] += step * either_way();
  } else {
    for (const Index i : active_) values[i] += step * either_way() / std::sqrt(active_.size());
  }
  return values;
}

Vector RankSearch::anneal(const Vector& start, Random& random, const Bonus& bonus) const {
  const auto merit_of = [&](const Vector& values) {
    const double more = bonus ? bonus(values) : 0;
    const double merit = std::isnan(more) ? more : more + correlation(values);
    return std::isnan(merit) ? -HUGE_VAL : merit;
  };
  const Index steps = std::min(kMostAnnealingSteps, kWorkOfSearch / (sets_.rows() * (sets_.cols() + kFeaturesForSort)));
  const double size = start.cwiseAbs().maxCoeff();
  Vector best = start;
  Vector current = start;
  double best_merit = merit_of(start);
  double current_merit = best_merit;
  for (Index step = 0; step < steps && size > 0; ++step) {
    if (step % 256 == 0) allow_interrupt();
    const double progress = static_cast<double>(step) / static_cast<double>(steps);
    const double temperature = kHeat / static_cast<double>(sets_.rows()) * std::pow(kCooling, progress);
    Vector next = neighbour_of(current, random);
    const double merit = merit_of(next);
    if (!(merit > current_merit + temperature * std::log(random.uniform()))) continue;
    // Neither the correlation nor an order depends on the scale, which would otherwise drift.
    current = size / next.cwiseAbs().maxCoeff() * next;
    current_merit = merit;
    if (merit > best_merit) std::tie(best, best_merit) = std::pair(current, merit);
  }
  return best;
}

}  // namespace incompat::detail

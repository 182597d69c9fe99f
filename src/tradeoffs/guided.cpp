#include "tradeoffs/guided.hpp"

#include <set>

namespace incompat::detail {
namespace {

using Kind = Axis::Kind;

/// The weights on a league's own scores, against the guide.
constexpr std::array kOwnWeights{0.5, 0.9, 0.1};

Vector standardised(const Vector& values) { return Vector(values.array() - values.mean()).stableNormalized(); }

/// The attribution that a score would like.
Vector favourite_of(const Field& field, std::size_t position) {
  const Axis& axis = field.axes()[position];
  if (axis.form) return field.shapes().spread_out(axis.form->optimum());
  if (axis.game->is_additive()) return axis.direction() * axis.game->terms().gains;
  return field.leagues().own(position).attribution_of(field.order_ceiling(position).order);
}

/// For one additive score, its own share. Otherwise about the correlation of an order with what the others favour.
Guide guide_for(const Field& field, const League& league, const Axes& others, const Vector& favoured) {
  const Order& active = league.shapes().active();
  const Index count = std::ssize(active);
  const Axis& first = field.axes()[others[0]];
  if (others.size() == 1 && first.game && first.game->is_additive() && !first.game->terms().cells &&
      !league.game().terms().cells) {
    const OrderCeiling& range = field.order_ceiling(others[0]);
    const RankingTerms& terms = first.game->terms();
    return {terms.gains(active),
            worths_of_places({terms.weights, terms.removes}).head(count) / (range.best - range.floor.value)};
  }
  const auto pull = static_cast<double>(others.size());
  return {standardised(favoured(active)), pull * standardised(Vector::LinSpaced(count, 1, 0))};
}

/// The league does not care which of its inert cells stands where, and the others may.
Vector ranks_for(const League& league, const Steps& steps, const Vector& favoured) {
  Order order = league.solver().space().order_of(steps);
  Order inert;
  for (std::size_t place = 0; place < steps.size(); ++place) {
    if (steps[place] == kInertStep) inert.push_back(order[place]);
  }
  std::ranges::stable_sort(inert, std::greater{}, [&](Index cell) { return favoured[cell]; });
  Vector ranks(std::ssize(order));
  auto next = inert.begin();
  for (Index place = 0; place < ranks.size(); ++place) {
    ranks[steps[place] == kInertStep ? *next++ : order[place]] = static_cast<double>(ranks.size() - place);
  }
  return league.game().attribution_for(ranks);
}

void propose_in(Field& field, const League& league, const Axes& set) {
  Axes own;
  Axes others;
  for (const std::size_t axis : field.among(set, {Kind::kRanking, Kind::kCorrelation, Kind::kForm})) {
    (league.has(axis) ? own : others).push_back(axis);
  }
  Vector sum = Vector::Zero(field.candidates()[0].values.size());
  for (const std::size_t axis : others) sum += standardised(favourite_of(field, axis));
  // Shifted, so that a league that ranks sizes sees the same order.
  const Vector favoured = league.game().seen(sum.array() - (league.game().terms().by_size ? sum.minCoeff() : 0));
  const Guide whole = guide_for(field, league, others, favoured);
  const Axes fitted = field.among(others, {Kind::kCorrelation, Kind::kForm});
  std::optional<Steps> last;
  for (const double weight : kOwnWeights) {
    const std::optional<Steps> steps =
        league.solver().best({weight * league.goal_of(own).weights, {(1 - weight) * whole.gains, whole.values}});
    if (!steps || steps == last) continue;
    const Vector ranks = ranks_for(league, *steps, favoured);
    field.add(ranks, set);
    if (!fitted.empty())
      field.add(Shapes::dealt_out(favourite_of(field, fitted[0]), field.shapes().order_of(ranks)), set);
    last = steps;
  }
}

}  // namespace

void propose_across_leagues(Field& field, const Axes& set) {
  std::set<const League*> done;
  for (const std::size_t axis : field.among(set, {Kind::kRanking})) {
    const League& league = field.leagues().own(axis);
    if (done.insert(&league).second) propose_in(field, league, set);
  }
}

}  // namespace incompat::detail

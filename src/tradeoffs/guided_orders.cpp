// Compromises between objectives that no one search for orders covers.
#include <set>

#include "tradeoffs/joint_solvers.hpp"

namespace incompat::detail {
namespace {

/// The weights on a search's own scores, against the guide.
constexpr std::array kOwnWeights{0.5, 0.9, 0.1};

Vector standardised(const Vector& values) { return Vector(values.array() - values.mean()).stableNormalized(); }

/// Returns the attribution that a ranking or a form is best at.
Vector favourite_of(const TradeoffProblem& problem, std::size_t objective) {
  const Objective::Structure structure = problem.objective(objective).structure();
  if (structure.form != nullptr) return problem.builder().spread_out(structure.form->optimum());
  if (structure.top_sets->is_additive())
    return problem.objective(objective).direction() * structure.top_sets->terms().gains;
  const SharedOrderSearch& search = problem.searches().of(objective);
  return search.attribution_of(search.ceiling(objective).order);
}

/// Returns the guide that stands in for the objectives outside a search. For one additive score its reward is exactly
/// that score's share. Otherwise it is about the correlation of an order with what the others favour.
Guide guide_for(const TradeoffProblem& problem, const SharedOrderSearch& search, const ObjectiveSet& others,
                const Vector& favoured) {
  const Order& active = search.active_cells();
  const Index count = std::ssize(active);
  const RankedGame* first = problem.objective(others[0]).structure().top_sets;
  if (others.size() == 1 && first != nullptr && first->is_additive() && !first->terms().cells &&
      !search.game().terms().cells) {
    const OrderCeiling& range = problem.searches().of(others[0]).ceiling(others[0]);
    const RankingTerms& terms = first->terms();
    return {terms.gains(active),
            weights_of_places({terms.weights, terms.removes}).head(count) / (range.best - range.floor.value)};
  }
  const auto pull = static_cast<double>(others.size());
  return {standardised(favoured(active)), pull * standardised(Vector::LinSpaced(count, 1, 0))};
}

/// Returns an attribution with this order. The search does not care which of its inert cells stands where, so they are
/// sorted as the other objectives favour.
Vector ranks_for(const SharedOrderSearch& search, const Steps& steps, const Vector& favoured) {
  Order order = search.solver().space().order_of(steps);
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
  return search.game().attribution_for(ranks);
}

void propose_in(TradeoffProblem& problem, const SharedOrderSearch& search, const ObjectiveSet& set) {
  ObjectiveSet own;
  ObjectiveSet others;
  ObjectiveSet with_structure;
  std::ranges::set_union(rankings_in(problem, set), forms_in(problem, set), std::back_inserter(with_structure));
  for (const std::size_t objective : with_structure) (search.has(objective) ? own : others).push_back(objective);
  Vector sum = Vector::Zero(problem.features());
  for (const std::size_t objective : others) sum += standardised(favourite_of(problem, objective));
  // A search that ranks absolute values sees the same order once the values are shifted to be positive.
  const Vector favoured = search.game().seen(sum.array() - (search.game().terms().by_size ? sum.minCoeff() : 0));
  const Guide whole = guide_for(problem, search, others, favoured);
  const ObjectiveSet with_form = forms_in(problem, others);
  std::optional<Steps> last;
  for (const double weight : kOwnWeights) {
    const std::optional<Steps> steps =
        search.solver().best({weight * search.goal_of(own).weights, {(1 - weight) * whole.gains, whole.values}});
    if (!steps || steps == last) continue;
    const Vector ranks = ranks_for(search, *steps, favoured);
    problem.add(ranks, set);
    if (!with_form.empty())
      problem.add(AttributionBuilder::rearranged_with_inert(favourite_of(problem, with_form[0]),
                                                            problem.builder().order_of(ranks)),
                  set);
    last = steps;
  }
}

}  // namespace

void propose_guided_orders(TradeoffProblem& problem, const ObjectiveSet& set) {
  std::set<const SharedOrderSearch*> done;
  for (const std::size_t objective : rankings_in(problem, set)) {
    const SharedOrderSearch& search = problem.searches().of(objective);
    if (done.insert(&search).second) propose_in(problem, search, set);
  }
}

}  // namespace incompat::detail

#include "tradeoffs/joint_solvers.hpp"

#include <set>

#include "tradeoffs/candidates.hpp"
#include "tradeoffs/order_fit.hpp"

namespace incompat::detail {
namespace {

/// The weights on the rankings, against the forms, at which an order is sought. The even one is first, because a large
/// problem can afford only the first few.
constexpr std::array kRankingWeights{0.5, 0.75, 0.25, 0.9, 0.1, 0.62, 0.38, 0.97, 0.03};
constexpr int kMostAlternations = 4;

/// The weights on a search's own scores, against the guide.
constexpr std::array kOwnWeights{0.5, 0.9, 0.1};

/// Returns the usable objectives of a set that have a quadratic form.
ObjectiveSet forms_in(const TradeoffProblem& problem, ObjectiveSet set) {
  std::erase_if(set, [&](std::size_t i) { return problem.objective(i).structure().form == nullptr; });
  return problem.usable(std::move(set));
}

bool are_plain(const TradeoffProblem& problem, const ObjectiveSet& rankings) {
  return !rankings.empty() && std::ranges::all_of(rankings, [&](std::size_t i) {
    return problem.objective(i).structure().top_sets->is_plain();
  });
}

OrderFit fit_for(const TradeoffProblem& problem, const ObjectiveSet& with_form) {
  std::vector<QuadraticForm> forms;
  for (const std::size_t objective : with_form) forms.push_back(*problem.objective(objective).structure().form);
  return OrderFit(std::move(forms));
}

Goal mixed_goal(const SharedOrderSearch& search, const ObjectiveSet& rankings, double weight, Guide guide) {
  guide.gains *= 1 - weight;
  return {weight * search.goal_of(rankings).weights, std::move(guide)};
}

/// Adds the best values for this order as a candidate, and returns them on the active features.
std::optional<Vector> propose_fitted(TradeoffProblem& problem, const OrderFit& fit, const Order& order) {
  const AttributionBuilder& builder = problem.builder();
  const std::optional<Index> above = builder.above_inert(order);
  if (!above) return std::nullopt;
  Steps steps = problem.searches().plain()->solver().space().steps_of(order);
  const bool has_inert = std::erase(steps, kInertStep) > 0;
  Vector values = fit.fitted(steps, has_inert ? above : std::nullopt);
  problem.add(builder.untied(builder.spread_out(values), order));
  return values;
}

/// For a fixed order the best values are an isotonic regression, and for fixed values the best order is a best path.
/// Alternating the two never loses, but may stall, so it starts from both optima.
void propose_rankings_with_values(TradeoffProblem& problem, const ObjectiveSet& rankings,
                                  const ObjectiveSet& with_form) {
  const SharedOrderSearch& search = *problem.searches().plain();
  const OrderSolver& solver = search.solver();
  const OrderFit fit = fit_for(problem, with_form);
  std::vector<Vector> starts{fit.target()};
  if (const std::optional<Steps> best = solver.best(search.goal_of(rankings))) {
    if (auto values = propose_fitted(problem, fit, solver.space().order_of(*best)))
      starts.push_back(std::move(*values));
  }
  for (std::size_t i = 0; i < problem.candidates().size() && problem.candidates()[i].method != nullptr; ++i) {
    propose_fitted(problem, fit, problem.builder().order_of(problem.candidates()[i].values));
  }
  Index solves_left = solver.affordable_solves();
  for (const Vector& start : starts) {
    for (const double weight : kRankingWeights) {
      std::optional<Vector> values = start;
      std::optional<Steps> last;
      for (int round = 0; round < kMostAlternations && values && solves_left-- > 0; ++round) {
        const std::optional<Steps> steps = solver.best(mixed_goal(search, rankings, weight, fit.guide(*values)));
        if (!steps || steps == last) break;
        values = propose_fitted(problem, fit, solver.space().order_of(*steps));
        last = steps;
      }
    }
  }
}

void propose_rankings(TradeoffProblem& problem, const SharedOrderSearch& search, const ObjectiveSet& rankings) {
  const OrderSolver& solver = search.solver();
  if (rankings.size() == 2) {
    for (const OrderPoint& point : solver.frontier(search.index_of(rankings[0]), search.index_of(rankings[1]))) {
      problem.add(search.attribution_of(point.order));
    }
  } else if (const std::optional<Steps> steps = solver.best(search.goal_of(rankings))) {
    problem.add(search.attribution_of(solver.space().order_of(*steps)));
  }
}

/// Adds the minimisers of weighted sums of the forms, each scaled to unit gain. For a pair it also blends the optima.
void propose_joint_values(TradeoffProblem& problem, const ObjectiveSet& with_form) {
  const AttributionBuilder& builder = problem.builder();
  std::vector<QuadraticForm> forms;
  for (const std::size_t objective : with_form) {
    const QuadraticForm& form = *problem.objective(objective).structure().form;
    forms.push_back(1 / form.gain() * form);
  }
  problem.add(builder.from_active(fit_for(problem, with_form).target()));
  problem.add(builder.from_active(weighted_sum(forms).optimum()));
  if (forms.size() > 2) return;
  for (const double fraction : kBlends) {
    problem.add(builder.from_active(weighted_sum(forms, Vector{{1 - fraction, fraction}}).optimum()));
    problem.add(
        builder.blend(builder.spread_out(forms[0].optimum()), builder.spread_out(forms[1].optimum()), fraction));
  }
}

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

/// Adds a search's best orders while a guide draws the features to the front that the set's other objectives favour.
void propose_guided_orders(TradeoffProblem& problem, const SharedOrderSearch& search, const ObjectiveSet& set) {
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

ObjectiveSet rankings_in(const TradeoffProblem& problem, ObjectiveSet set) {
  std::erase_if(set, [&](std::size_t i) { return problem.objective(i).structure().top_sets == nullptr; });
  return problem.usable(std::move(set));
}

std::vector<Goal> side_goals_for(const TradeoffProblem& problem, const std::vector<ObjectiveSet>& sets) {
  std::vector<Goal> goals;
  std::set<std::pair<ObjectiveSet, ObjectiveSet>> seen;
  for (const ObjectiveSet& set : sets) {
    const ObjectiveSet rankings = rankings_in(problem, set);
    const ObjectiveSet with_form = forms_in(problem, set);
    if (!are_plain(problem, rankings) || with_form.empty() || !seen.emplace(rankings, with_form).second) continue;
    const OrderFit fit = fit_for(problem, with_form);
    goals.push_back(mixed_goal(*problem.searches().plain(), rankings, kRankingWeights[0], fit.guide(fit.target())));
  }
  return goals;
}

void propose_joint_optima(TradeoffProblem& problem, const ObjectiveSet& set) {
  const ObjectiveSet rankings = rankings_in(problem, set);
  const ObjectiveSet with_form = forms_in(problem, set);
  const SharedOrderSearch* search = problem.searches().of_all(rankings);
  if (rankings.size() > 1 && search != nullptr) propose_rankings(problem, *search, rankings);
  if (are_plain(problem, rankings) && !with_form.empty()) {
    propose_rankings_with_values(problem, rankings, with_form);
  } else if (!rankings.empty() && (search == nullptr || !with_form.empty())) {
    std::set<const SharedOrderSearch*> done;
    for (const std::size_t objective : rankings) {
      const SharedOrderSearch& own = problem.searches().of(objective);
      if (done.insert(&own).second) propose_guided_orders(problem, own, set);
    }
  }
  if (rankings.empty() && with_form.size() > 1) propose_joint_values(problem, with_form);
}

}  // namespace incompat::detail

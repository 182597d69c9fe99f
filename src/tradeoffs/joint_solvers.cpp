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

}  // namespace

ObjectiveSet rankings_in(const TradeoffProblem& problem, ObjectiveSet set) {
  std::erase_if(set, [&](std::size_t i) { return problem.objective(i).structure().top_sets == nullptr; });
  return problem.usable(std::move(set));
}

ObjectiveSet forms_in(const TradeoffProblem& problem, ObjectiveSet set) {
  std::erase_if(set, [&](std::size_t i) { return problem.objective(i).structure().form == nullptr; });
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
    propose_guided_orders(problem, set);
  }
  if (rankings.empty() && with_form.size() > 1) propose_joint_values(problem, with_form);
}

}  // namespace incompat::detail

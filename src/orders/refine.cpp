// The search among many features, from coarse to fine. An order of groups is an order of features too, so every level's
// orders are scored on the features, and each level starts from the best so far.
//
// The coarsest groups are few enough for the surrogate, in a smaller search of their own. Each finer level follows the
// gradients, if there are any, and then exchanges units.
#include <algorithm>
#include <numeric>

#include "orders/curves.hpp"
#include "orders/effects.hpp"
#include "orders/search.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// Features that have no neighbours are grouped into this many runs of the best order, and then into runs that are
/// kFinerRuns times as many.
constexpr Index kUsualRuns = 48;
constexpr Index kFinerRuns = 4;

/// The coarsest level gets no more than a search on its groups alone would, beyond scoring its orders.
constexpr Index kMostForCoarsest = 2048;

/// The fractions of the passes for the coarsest grouping, without gradients and with them, and for each finer one.
constexpr double kForCoarsest = 0.65;
constexpr double kForCoarsestWithSlopes = 0.22;
constexpr double kForFinerWithSlopes = 0.17;

/// With fewer gradients than this, a finer grouping seldom beats the coarsest.
constexpr Index kLeastForFiner = 100;

/// A goal is sought only with the passes for so many of its orders, so earlier goals may leave later ones without.
constexpr Index kLeastOrdersForGoal = 3;

constexpr Index kSideGoalsOneIn = 8;

/// An order that is within this of the bounds of a probability, in shares, cannot be beaten by more.
constexpr double kAtTheBound = 0.002;

/// One descent takes at most so many gradients, as its result must be run before the next can learn from it.
constexpr Index kGradientsInDescent = 200;
constexpr Index kLeastGradients = 16;

/// Where units can be exchanged, a goal's descent gets this fraction of its passes.
constexpr double kForDescent = 0.5;

class RefiningSolver final : public SearchingSolver {
 public:
  RefiningSolver(OrderSpace given, const OrderOptions& options)
      : SearchingSolver(std::move(given), options), options_{.seed = options.seed, .effort = options.effort} {}

  Index groups() const override { return coarsest_groups_; }
  std::vector<std::vector<Steps>> orders_by_grouping() const override { return by_grouping_; }

 private:
  void search(const std::vector<Goal>& side_goals) override {
    if (!begin()) return;
    try_effects();
    update_ceilings();
    const std::vector<Grouping>& given = space().aids().groupings;
    const std::vector<Grouping> groupings = given.empty() ? runs_of_best() : std::vector<Grouping>();
    const std::vector<Grouping>& used = given.empty() ? groupings : given;
    // Ties within a given cell are broken at random, as they would be for a map that has one value there.
    Order within = random().permutation(space().active());
    if (given.empty()) std::erase(within = best_so_far(goal_of(space().all_scores())), kInertStep);

    const bool moves_features = seen().has_slopes() || space().active() <= kMostSwapped;
    const Index for_side = side_goals.empty() || space().active() > kMostMovedSingly ? 0 : seen().left() / kSideGoalsOneIn;
    const Order passes = divide(seen().left() - for_side, std::ssize(used), moves_features);
    for (std::size_t i = 0; i < used.size(); ++i) {
      Order labels;
      for (const Index feature : space().active_features()) labels.push_back(used[i].labels[feature]);
      const Level level(space(), labels, within);
      std::vector<Steps> found;
      if (passes[i] > 0 && level.units() > 1) {
        found = i == 0 && level.units() <= kMostMovedSingly ? search_groups(level, used[i], passes[i])
                                                            : search_level(level, goals_of_groups(), passes[i]);
      }
      if (!given.empty()) by_grouping_.push_back(std::move(found));
    }
    const Order all = indices_below(space().active());
    if (moves_features) search_level(Level(space(), all, all), main_goals(), seen().left() - for_side);
    if (for_side > 0) try_side_goals(side_goals);
  }

  /// Divides the passes between the groupings, and leaves the rest to the features. With gradients the features gain
  /// most. A finer grouping that would get too few passes to show what it can reach gets none.
  [[nodiscard]] Order divide(Index passes, Index groupings, bool moves_features) {
    if (groupings == 0) return {};
    const auto part = [&](double fraction) { return static_cast<Index>(fraction * static_cast<double>(passes)); };
    const Index to_score = cost_of(goals_of_groups());
    Order parts(groupings);
    if (seen().has_slopes()) {
      const Index each = part(kForFinerWithSlopes);
      if (each >= to_score + kLeastForFiner * space().aids().passes_per_slope) std::ranges::fill(parts, each);
      parts[0] = std::min(kMostForCoarsest + to_score, std::max(part(kForCoarsestWithSlopes), 3 * to_score));
      parts[0] = std::min(parts[0], part(1 - kForCoarsest));
      return parts;
    }
    const Index coarsest = std::min(kMostForCoarsest + to_score, part(kForCoarsest));
    const Index each = (passes - coarsest) / std::max<Index>(1, groupings - (moves_features ? 0 : 1));
    if (each >= kLeastOrdersForGoal * to_score) std::ranges::fill(parts, each);
    parts[0] = moves_features ? coarsest : passes - (groupings - 1) * parts.back();
    return parts;
  }

  /// With gradients the single bests come from the features, so the groups seek only the order for all scores.
  [[nodiscard]] std::vector<Goal> goals_of_groups() {
    return seen().has_slopes() ? std::vector{goal_of(space().all_scores())} : main_goals();
  }

  [[nodiscard]] Steps best_so_far(const Goal& goal) const {
    std::optional<Steps> steps = best(goal);
    return steps ? std::move(*steps) : space().steps_of(indices_below(space().features()));
  }

  /// Returns the passes that it takes to score a new order for each of the goals.
  [[nodiscard]] Index cost_of(const std::vector<Goal>& goals) const {
    Index passes = 0;
    for (const Goal& goal : goals) {
      for (const std::size_t score : goal.scores()) {
        passes += std::min(space().active(), (space().scores()[score].weights.array() != 0).count());
      }
    }
    return passes;
  }

  /// Returns no grouping where the features themselves can be moved, since runs of one order say nothing of the model.
  [[nodiscard]] std::vector<Grouping> runs_of_best() {
    std::vector<Grouping> groupings;
    if (seen().has_slopes() || space().active() <= kMostSwapped) return groupings;
    Steps start = best_so_far(goal_of(space().all_scores()));
    std::erase(start, kInertStep);
    for (const Index runs : {kUsualRuns, kUsualRuns * kFinerRuns}) {
      Order& labels = groupings.emplace_back(Grouping{Order(space().features())}).labels;
      for (Index i = 0; i < space().active(); ++i) {
        labels[space().active_features()[start[i]]] = i * runs / space().active();
      }
    }
    return groupings;
  }

  /// Returns by how much, in shares, any order could at most beat the best so far. Only probabilities set a bound.
  [[nodiscard]] double room_above_best(const Goal& in_shares) {
    const std::optional<Steps> steps = best(in_shares);
    double room = 0;
    for (const std::size_t s : in_shares.scores()) {
      const OrderScore& score = space().scores()[s];
      if (!steps || !ceiling(s).has_signal || !Link(seen(), score.output).is_probability()) return HUGE_VAL;
      const Index d = space().features();
      const auto at_end = [&](bool is_full) {
        return seen().find_output(is_full != score.removes ? seen().keys().of_all() : 0, score.output).value();
      };
      const auto inner = score.weights.segment(1, d - 1).array();
      const double bound = score.weights[0] * at_end(false) + score.weights[d] * at_end(true) +
                           (score.higher_is_better ? inner.max(0).sum() : inner.min(0).sum());
      room += std::abs(share_of(bound, s) - share_of(score_of(*steps, s).value(), s));
    }
    return room / static_cast<double>(in_shares.scores().size());
  }

  /// Gives each goal a part of the passes, by the masks that its orders take. Returns the orders that were run.
  std::vector<Steps> search_level(const Level& level, std::vector<Goal> goals, Index passes) {
    const Index limit = seen().spent() + passes;
    std::vector<Steps> found;
    // The first goal has all the scores. It comes again at the end, to profit from what the others found.
    if (goals.size() > 1 && level.units() == space().active()) goals.push_back(goals.front());
    for (; !goals.empty(); goals.erase(goals.begin())) {
      update_ceilings();
      std::erase_if(goals, [&](const Goal& goal) {
        return level.units() == space().active() && room_above_best(goal) <= kAtTheBound;
      });
      if (goals.empty()) break;
      const Index left = std::min(seen().left(), limit - seen().spent());
      const Index cost = cost_of({goals.front()});
      const Index part = left * cost / cost_of(goals);
      if (left < cost) continue;
      Index wanted = std::max(part, kLeastOrdersForGoal * cost);
      // Among very many features one order is often at the bound of every score, so the first goal gets a whole descent.
      if (found.empty() && level.units() > kMostSwapped)
        wanted = std::max(wanted, cost + kGradientsInDescent * space().aids().passes_per_slope);
      found.push_back(improve(level, goals.front(), std::min(left, wanted), !found.empty()));
    }
    return found;
  }

  /// `is_near` says that the best order so far comes from a descent on this level, so that smaller moves serve better.
  Steps improve(const Level& level, const Goal& in_shares, Index passes, bool is_near) {
    const Index limit = seen().spent() + passes;
    const Index to_score = cost_of({in_shares});
    const Goal goal = in_score_units(in_shares);
    const bool swaps = level.units() <= kMostSwapped;
    UnitOrder order = level.nearest_to(best_so_far(in_shares));
    while (seen().has_slopes()) {
      const auto spare = static_cast<double>(limit - seen().spent() - to_score);
      const bool is_features = level.units() == space().active();
      Index gradients = std::lround((swaps && is_features ? kForDescent : 1) * spare) / space().aids().passes_per_slope;
      if (!swaps && gradients > 3 * kGradientsInDescent / 2) gradients = kGradientsInDescent;
      std::optional<UnitOrder> next;
      if (gradients >= kLeastGradients) next = descend(seen(), level, goal, order, gradients, std::exchange(is_near, true) && !swaps, random());
      if (!next) break;
      order = std::move(*next);
      if (!seen().run(seen().masks_of(level.steps_of(order), in_shares.scores())) || !is_features) break;
      update_ceilings();
      order = level.nearest_to(best_so_far(in_shares));
      if (swaps || room_above_best(in_shares) <= kAtTheBound) break;
    }
    if (swaps) order = swap_units(seen(), level, goal, std::move(order), limit - seen().spent(), random());
    return level.steps_of(order);
  }

  std::vector<Steps> search_groups(const Level& level, const Grouping& grouping, Index passes) {
    coarsest_groups_ = level.units();
    const std::vector<Goal> goals = goals_of_groups();
    OrderOptions options = options_;
    options.passes = passes - std::min(cost_of(goals), passes / 2);
    const Index inert_groups = (space().inert() * level.units() + space().active() - 1) / space().active();
    options.known = BitRows(grouping.known.rows(), level.units() + inert_groups);
    for (Index row = 0; row < options.known.rows(); ++row) {
      for (Index unit = 0; unit < level.units(); ++unit) {
        if (grouping.known(row, level.label_of(unit))) options.known.set(row, unit);
      }
    }
    for (const Goal& goal : goals) {
      const UnitOrder start = level.nearest_to(best_so_far(goal));
      Order& order = options.starts.emplace_back(start.units);
      const Order inert = indices_between(level.units(), level.units() + inert_groups);
      order.insert(order.begin() + start.above * level.units() / space().active(), inert.begin(), inert.end());
    }
    SearchingSolver of_groups(
        OrderSpace(problem_on(level, grouping, inert_groups), {.negligible = space().aids().negligible}), options);
    std::vector<Estimate> floors;
    for (const std::size_t score : space().all_scores()) floors.push_back(floor_of(score));
    of_groups.set_floors(std::move(floors));
    of_groups.solve();
    seen().charge(of_groups.passes());

    std::vector<Steps> found;
    for (const Goal& goal : goals) {
      const std::optional<Steps> steps = of_groups.best(goal);
      if (!steps) continue;
      found.push_back(on_features(level, *steps, inert_groups));
      seen().run(seen().masks_of(found.back(), goal.scores()));
    }
    return found;
  }

  /// The inert features stand there as so many groups of the mean size.
  [[nodiscard]] OrderProblem problem_on(const Level& level, const Grouping& grouping, Index inert_groups) const {
    OrderProblem problem{.features = level.units() + inert_groups,
                         .scores = space().scores(),
                         .inert = indices_between(level.units(), level.units() + inert_groups)};
    problem.outputs = [this, &level, &grouping](const BitRows& kept) {
      const Index columns = grouping.outputs ? grouping.known.columns() : space().active();
      BitRows masks(kept.rows(), columns);
      for (Index row = 0; row < kept.rows(); ++row) {
        kept.for_each_one(row, [&](Index unit) {
          if (grouping.outputs) return masks.set(row, level.label_of(unit));
          for (const Index feature : level.members(unit)) masks.set(row, feature);
        });
      }
      return grouping.outputs ? grouping.outputs(masks) : space().outputs(masks);
    };
    problem.rounding = [this](Index column) { return space().rounding(column, 0); };
    // Each weight moves to the nearest size in groups.
    for (OrderScore& score : problem.scores) {
      Vector weights = Vector::Zero(problem.features + 1);
      for (Index k = 0; k <= space().features(); ++k) {
        weights[(k * problem.features + space().features() / 2) / space().features()] += score.weights[k];
      }
      score.weights = std::move(weights);
    }
    return problem;
  }

  /// The inert features move in one run, where the middle one of their groups does.
  [[nodiscard]] static Steps on_features(const Level& level, const Steps& of_groups, Index inert_groups) {
    UnitOrder order;
    Index inert_seen = 0;
    Index moved = 0;
    for (const Index unit : of_groups) {
      if (unit != kInertStep) {
        order.units.push_back(unit);
        moved += std::ssize(level.members(unit));
      } else if (inert_seen++ == inert_groups / 2) {
        order.above = moved;
      }
    }
    return level.steps_of(order);
  }

  OrderOptions options_;  ///< for the search on the coarsest groups
  Index coarsest_groups_ = 0;
  std::vector<std::vector<Steps>> by_grouping_;
};

}  // namespace

std::unique_ptr<OrderSolver> refining_solver(OrderSpace space, const OrderOptions& options) {
  return std::make_unique<RefiningSolver>(std::move(space), options);
}

}  // namespace incompat::detail

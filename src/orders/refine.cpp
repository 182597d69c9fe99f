// The search among many features, from coarse to fine. An order of groups is an order of features too, so every level's
// orders are scored on the features, and each level starts from the best so far.
//
// The coarsest groups are few enough for the surrogate, in a smaller search of their own. Each finer level follows the
// gradients, if there are any, and then exchanges units.
#include <algorithm>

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
constexpr double kForCoarsestWithSlopes = 0.4;
constexpr double kForFinerWithSlopes = 0.2;

/// A finer grouping with fewer passes than so many gradients take seldom beats the coarsest.
constexpr Index kLeastForFiner = 200;

/// A goal is sought only with the passes for so many of its orders, so earlier goals may leave later ones without.
constexpr Index kLeastOrdersForGoal = 3;
constexpr Index kLeastOrdersForAllGoals = 4;

/// The side goals get one in so many passes, where the surrogate can serve them.
constexpr Index kSideGoalsOneIn = 8;

/// An order that is within this of the bounds of a probability, in shares, cannot be beaten by more.
constexpr double kAtTheBound = 0.002;

/// Among very many units, a first descent takes at most so many gradients, and each further one a third as many. The
/// order for all scores is often at the bound of each, so it may take kGradientsForAll before any other goal gets one.
constexpr Index kGradientsInDescent = 180;
constexpr Index kGradientsForAll = 400;
constexpr Index kLeastGradients = 16;
constexpr Index kLeastBeforeSwaps = 40;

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
    const Index for_side =
        side_goals.empty() || space().active() > kMostMovedSingly ? 0 : seen().left() / kSideGoalsOneIn;
    const Order all = indices_below(space().active());
    const UnitLevel features(space(), all, all);
    if (seen().has_slopes() && space().active() > kMostSwapped) {
      // Gradients on so many features gain nothing from a coarser start, and often reach the bounds early. So they come
      // first, and the groupings get the rest, which is at least what it takes to run two orders.
      const Index least = space().aids().groupings.empty() ? 0 : 2 * cost_of({main_goals().front()});
      const Index by_fraction = part_of(seen().left(), space().aids().groupings.empty() ? 0 : kForFinerWithSlopes);
      search_level(features, main_goals(), seen().left() - std::min(seen().left() / 3, std::max(least, by_fraction)));
      search_groupings(seen().left(), false);
      return;
    }
    const bool moves_features = space().active() <= kMostSwapped;
    search_groupings(seen().left() - for_side, moves_features);
    if (moves_features) search_level(features, main_goals(), seen().left() - for_side);
    if (for_side > 0) try_side_goals(side_goals);
  }

  void search_groupings(Index passes, bool leaves_passes) {
    const bool are_given = !space().aids().groupings.empty();
    const std::vector<Grouping> runs = are_given ? std::vector<Grouping>() : runs_of_best();
    const std::vector<Grouping>& groupings = are_given ? space().aids().groupings : runs;
    // Ties within a given cell are broken at random, as they would be for a map that has one value there.
    Order within = random().permutation(space().active());
    if (!are_given) std::erase(within = best_so_far(main_goals().front()), kInertStep);

    const Order parts = divide(passes, std::ssize(groupings), leaves_passes);
    for (std::size_t i = 0; i < groupings.size(); ++i) {
      Order labels;
      for (const Index feature : space().active_features()) labels.push_back(groupings[i].labels[feature]);
      const UnitLevel level(space(), labels, within);
      by_grouping_.emplace_back();
      if (parts[i] == 0 || level.units() < 2) continue;
      if (i == 0 && level.units() <= kMostMovedSingly) {
        search_groups(level, groupings[i], parts[i]);
      } else {
        search_level(level, goals_for(parts[i]), parts[i]);
      }
    }
    if (!are_given) by_grouping_.clear();
  }

  /// Divides the passes between the groupings. A finer one that would get too few to show what it can reach gets none.
  [[nodiscard]] Order divide(Index passes, Index groupings, bool leaves_passes) {
    if (groupings == 0) return {};
    const Index to_score = cost_of(main_goals());
    const bool has_slopes = seen().has_slopes();
    const Index coarsest =
        std::min(kMostForCoarsest + to_score, part_of(passes, has_slopes ? kForCoarsestWithSlopes : kForCoarsest));
    Index each = (passes - coarsest) / std::max<Index>(1, groupings - (leaves_passes ? 0 : 1));
    if (has_slopes && leaves_passes) each = part_of(passes, kForFinerWithSlopes);
    const Index least = has_slopes ? kLeastForFiner * space().aids().passes_per_slope : kLeastOrdersForGoal * to_score;
    Order parts(groupings, each >= least ? each : 0);
    parts[0] = leaves_passes ? coarsest : passes - (groupings - 1) * parts.back();
    return parts;
  }

  /// With few passes, a grouping seeks only the order for all scores.
  [[nodiscard]] std::vector<Goal> goals_for(Index passes) const {
    std::vector<Goal> goals = main_goals();
    if (passes < kLeastOrdersForAllGoals * cost_of(goals)) goals.resize(1);
    return goals;
  }

  /// Returns the best order of a level's units so far. For a grouping those are the orders of the groupings.
  [[nodiscard]] UnitOrder best_on(const UnitLevel& level, const Goal& in_shares) const {
    const Steps* chosen = nullptr;
    double to_beat = -HUGE_VAL;
    for (const std::vector<Steps>& orders : by_grouping_) {
      for (const Steps& steps : orders) {
        const double value = value_of(in_score_units(in_shares), steps);
        if (value > to_beat) std::tie(chosen, to_beat) = std::pair(&steps, value);
      }
    }
    return level.nearest_to(chosen != nullptr && !is_features(level) ? *chosen : best_so_far(in_shares));
  }

  [[nodiscard]] bool is_features(const UnitLevel& level) const { return level.units() == space().active(); }

  /// Runs the masks of an order, and keeps it if it is one of a grouping.
  void take(const UnitLevel& level, Steps steps, const Goal& goal) {
    if (seen().run(seen().masks_of(steps, goal.scores())) && !is_features(level)) {
      by_grouping_.back().push_back(std::move(steps));
    }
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
    if (space().active() <= kMostSwapped) return groupings;
    Steps start = best_so_far(main_goals().front());
    std::erase(start, kInertStep);
    for (const Index runs : {kUsualRuns, kUsualRuns * kFinerRuns}) {
      Order& labels = groupings.emplace_back(Grouping{Order(space().features())}).labels;
      for (Index i = 0; i < space().active(); ++i) {
        labels[space().active_features()[start[i]]] = i * runs / space().active();
      }
    }
    return groupings;
  }

  /// Returns the score that no order can beat because the outputs are probabilities, or nothing if they are not.
  [[nodiscard]] std::optional<double> bound_of(std::size_t s) {
    const OrderScore& score = space().scores()[s];
    if (!Link(seen(), score.output).is_probability()) return std::nullopt;
    const Index d = space().features();
    const auto at_end = [&](bool is_full) {
      return seen().find_output(is_full != score.removes ? seen().keys().of_all() : 0, score.output).value();
    };
    const auto inner = score.weights.segment(1, d - 1).array();
    return score.weights[0] * at_end(false) + score.weights[d] * at_end(true) +
           (score.higher_is_better ? inner.max(0).sum() : inner.min(0).sum());
  }

  /// Returns a goal in score units, with each score's range up to its bound. The best so far may be a sliver of that.
  [[nodiscard]] Goal toward_bounds(const Goal& in_shares) {
    Goal goal = in_score_units(in_shares);
    for (const std::size_t s : in_shares.scores()) {
      const double range = bound_of(s).value_or(NAN) - ceiling(s).floor.value;
      if (std::abs(range) > space().aids().negligible * span_of(s)) {
        goal.weights[static_cast<Index>(s)] = in_shares.weights[static_cast<Index>(s)] / range;
      }
    }
    return goal;
  }

  /// Returns whether no order could beat the best so far by more than kAtTheBound.
  [[nodiscard]] bool is_at_the_bound(const Goal& in_shares) {
    const Goal goal = toward_bounds(in_shares);
    double room = -value_of(goal, best(in_shares));
    for (const std::size_t s : goal.scores()) {
      room += ceiling(s).has_signal ? goal.weights[static_cast<Index>(s)] * bound_of(s).value_or(NAN) : NAN;
    }
    return room <= kAtTheBound * static_cast<double>(goal.scores().size());
  }

  /// Gives each goal a part of the passes, by the masks that its orders take.
  void search_level(const UnitLevel& level, std::vector<Goal> goals, Index passes) {
    const Index limit = seen().spent() + passes;
    // The first goal has all the scores. It comes again at the end, to profit from what the others found.
    if (goals.size() > 1 && is_features(level)) goals.push_back(goals.front());
    for (bool is_first = true; !goals.empty(); goals.erase(goals.begin())) {
      update_ceilings();
      std::erase_if(goals, [&](const Goal& goal) { return is_features(level) && is_at_the_bound(goal); });
      if (goals.empty()) break;
      const Index left = std::min(seen().left(), limit - seen().spent());
      const Index cost = cost_of({goals.front()});
      if (left < cost) continue;
      Index wanted = std::max(left * cost / cost_of(goals), kLeastOrdersForGoal * cost);
      if (is_first && level.units() > kMostSwapped) {
        wanted = std::max(wanted, cost + kGradientsForAll * space().aids().passes_per_slope);
      }
      const Index until = seen().spent() + std::min(left, wanted);
      const bool is_near = !std::exchange(is_first, false);
      if (level.units() > kMostSwapped) {
        descend_repeatedly(level, goals.front(), until, is_near);
      } else {
        descend_and_swap(level, goals.front(), until, is_near);
      }
    }
  }

  /// Returns how many gradients can be taken before `limit` passes are spent, if the result is still to be scored.
  [[nodiscard]] Index spare_gradients(const Goal& goal, Index limit) {
    return seen().has_slopes() ? (limit - seen().spent() - cost_of({goal})) / space().aids().passes_per_slope : 0;
  }

  /// `is_near` says that this level has been searched for another goal, so that smaller moves serve better.
  void descend_and_swap(const UnitLevel& level, const Goal& in_shares, Index limit, bool is_near) {
    const Goal goal = in_score_units(in_shares);
    if (const Index gradients = part_of(spare_gradients(goal, limit), kForDescent); gradients >= kLeastBeforeSwaps) {
      const auto order = descend(seen(), level, goal, best_on(level, in_shares), gradients, is_near, random());
      if (order) take(level, level.steps_of(*order), goal);
      update_ceilings();
    }
    const UnitOrder order =
        swap_units(seen(), level, goal, best_on(level, in_shares), limit - seen().spent(), random());
    take(level, level.steps_of(order), goal);
  }

  /// Scoring an order whole costs as much as many gradients, so a glance tells whether a descent has gained.
  void descend_repeatedly(const UnitLevel& level, const Goal& in_shares, Index limit, bool is_near) {
    const Goal goal = toward_bounds(in_shares);
    const double tolerance = kAtTheBound * static_cast<double>(goal.scores().size());
    UnitOrder order = best_on(level, in_shares);
    std::optional<Glance> held;
    while (!held || held->bound - held->value > tolerance) {
      // The glance at an order that is not kept is lost, which takes about a quarter of its score's passes.
      const Index spare = spare_gradients(goal, limit - (held ? cost_of({goal}) / 4 : 0));
      const Index gradients = std::min(spare, held ? kGradientsInDescent / 3 : kGradientsInDescent);
      if (gradients < kLeastGradients) break;
      std::optional<UnitOrder> next = descend(seen(), level, goal, order, gradients, is_near || held, random());
      const std::optional<Glance> glance = next ? glance_at(seen(), level, goal, *next) : std::nullopt;
      if (!glance) break;
      if (held && glance->value <= held->value) continue;
      held = glance;
      order = std::move(*next);
    }
    if (held) take(level, level.steps_of(order), goal);
  }

  void search_groups(const UnitLevel& level, const Grouping& grouping, Index passes) {
    coarsest_groups_ = level.units();
    const std::vector<Goal> goals = goals_for(passes);
    OrderOptions options = options_;
    options.passes = passes - std::min(cost_of(goals), passes / 2);
    const Index inert_groups = (space().inert() * level.units() + space().active() - 1) / space().active();
    options.known = BitRows(grouping.known.rows(), level.units() + inert_groups);
    for (Index row = 0; row < options.known.rows(); ++row) {
      for (Index unit = 0; unit < level.units(); ++unit) {
        if (grouping.known(row, level.label_of(unit))) options.known.set(row, unit);
      }
    }
    // The best orders of pixels say little of their cells, so with gradients the search starts from its own masks.
    for (const Goal& goal : seen().has_slopes() && space().active() > kMostSwapped ? std::vector<Goal>() : goals) {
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

    for (const Goal& goal : goals) {
      if (const auto steps = of_groups.best(goal)) take(level, on_features(level, *steps, inert_groups), goal);
    }
  }

  /// The inert features stand there as so many groups of the mean size.
  [[nodiscard]] OrderProblem problem_on(const UnitLevel& level, const Grouping& grouping, Index inert_groups) const {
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
  [[nodiscard]] static Steps on_features(const UnitLevel& level, const Steps& of_groups, Index inert_groups) {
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

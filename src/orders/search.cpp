#include "orders/search.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "orders/surrogate.hpp"
#include "support/interrupt.hpp"

namespace incompat::detail {
namespace {

// Shares of the budget: for the floors, and at most for the starting orders and for the single features' effects.
constexpr double kForFloors = 0.08;
constexpr double kForStarts = 0.25;

/// The floors' error falls only as the root of their passes, so a large budget gives them no more than this.
constexpr Index kMostForFloors = 2048;

/// The side goals are pursued when this share of the budget is left, so that they profit from a good surrogate and the
/// main goals from their masks.
constexpr double kLeftForSideGoals = 0.3;

/// The noise on untried masks starts here, in units of the outputs' spread. It grows while fewer than a share of a
/// proposal's masks are new, and shrinks otherwise.
constexpr double kFirstDaring = 0.01;
constexpr double kDaringStep = 1.5;
constexpr double kMostDaring = 4;
constexpr double kWantedNew = 0.2;

/// The search stops once no goal has gained so much, in shares, over twice as many rounds as there are
/// features, up to a limit.
constexpr double kLeastGain = 1e-4;
constexpr Index kMostPatience = 36;

/// The first kernel serves while the search gains. Once it stalls the others take turns, as each sees other orders.
constexpr std::array<Falloff, 3> kFalloffs{{{1.5, 1}, {2.5, 8}, {6, 4}}};

/// More scores have so many pairs that those would starve the single bests. They become side goals.
constexpr std::size_t kMostWithPairs = 3;

constexpr Index kSolvesForOneQuestion = 48;
constexpr Index kLeastSearchSolves = 8;

/// Orders whose goals differ by less than this share of their size count as equally good.
constexpr double kEquallyGoodInSearch = 1e-12;

/// A fit takes the cube of its masks in time. So many for each feature serve at the least and at the most effort.
constexpr double kLeastFitted = 12;
constexpr double kMostFitted = 32;

Index masks_to_fit(Index features, double effort) {
  const double for_each = std::lerp(kLeastFitted, kMostFitted, std::clamp(effort, 0.0, 1.0));
  const Index count = std::lround(for_each * static_cast<double>(std::clamp<Index>(features, 20, 64)));
  return std::min(count, std::max<Index>(100, features * features));  // twice the pairs of features suffice
}

Index share_of_budget(double share, Index budget) { return static_cast<Index>(share * static_cast<double>(budget)); }

}  // namespace

SearchingSolver::SearchingSolver(OrderSpace given, const OrderOptions& options)
    : OrderSolver(std::move(given)),
      pool_(space(), options.passes.value_or(0)),
      dice_(options.seed),
      effort_(options.effort) {
  for (const Order& order : options.starts) starts_.push_back(space().steps_of(order));
  pool_.adopt(space().on_active(options.known));
}

Index SearchingSolver::affordable_solves() const {
  // The questions grow as the square of the scores.
  return std::max(kLeastSearchSolves, 2 * kSolvesForOneQuestion / std::max<Index>(2, std::ssize(space().scores())));
}

std::vector<std::size_t> SearchingSolver::all_scores() const {
  std::vector<std::size_t> all(space().scores().size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<double> SearchingSolver::score_of(const Steps& steps, std::size_t score) const {
  return pool_.graph().score_of(steps, score, pool_.keys());
}

double SearchingSolver::level_of(std::size_t score) const {
  const Index column = space().scores()[score].output;
  return pool_.size() == 0 ? 0 : std::max(-pool_.lowest(column), pool_.highest(column));
}

bool SearchingSolver::depends_on_size_alone(std::size_t score) const {
  const OrderScore& about = space().scores()[score];
  const double rounding = space().resolution(score, level_of(score)) / about.weights.cwiseAbs().sum();
  std::vector<std::optional<double>> by_size(space().active() + 1);
  for (Index number = 0; number < pool_.size(); ++number) {
    const Index size = size_of(pool_.mask(number));
    const double output = pool_.output(number, about.output);
    if (std::abs(output - by_size[size].value_or(output)) > rounding) return false;
    if (!by_size[size]) by_size[size] = output;
  }
  return true;
}

Estimate SearchingSolver::floor_of(std::size_t score) const {
  if (floors_.empty()) return {};
  // Every order then has one score, which the sampled floor would miss by what it interpolates.
  if (space().inert() == 0 && depends_on_size_alone(score)) {
    if (const std::optional<Steps> any = best_path(goal_of({score}))) {
      const double value = score_of(*any, score).value();
      return {value, value, value};
    }
  }
  return floors_[score];
}

/// An attribution can hold its inert features at 0 only if they move in one run. Where the scores weigh all sizes
/// alike, the best place for that run is never worse than any scattering.
Steps SearchingSolver::with_inert_in_one_run(const Steps& steps, const Goal& goal) const {
  const auto first = std::ranges::find(steps, kInertStep);
  if (std::all_of(first, first + space().inert(), [](Index step) { return step == kInertStep; })) return steps;
  const auto value_of = [&](const Steps& order) {
    double sum = 0;
    for (const std::size_t s : goal.scores())
      sum += goal.weights[static_cast<Index>(s)] * score_of(order, s).value_or(NAN);
    return sum;
  };
  Steps active = steps;
  std::erase(active, kInertStep);
  Steps best = steps;
  double to_beat = value_of(steps) - kEquallyGoodInSearch * std::abs(value_of(steps));
  // Only the sets at which an inert feature moves now can be the best place.
  for (Index k = 0, moved = 0; k < std::ssize(steps); ++k) {
    if (steps[k] != kInertStep) ++moved;
    if (steps[k] != kInertStep || (k > 0 && steps[k - 1] == kInertStep)) continue;
    Steps gathered = active;
    gathered.insert(gathered.begin() + moved, space().inert(), kInertStep);
    if (const double value = value_of(gathered); value >= to_beat) {
      to_beat = value;
      best = std::move(gathered);
    }
  }
  return best;
}

std::optional<Steps> SearchingSolver::best_path(const Goal& goal) const {
  if (floors_.empty()) return std::nullopt;
  // The ceilings and the pursuits ask the same, and many rounds add no mask.
  if (std::exchange(paths_hold_for_, pool_.size()) != pool_.size()) paths_.clear();
  const Vector direction = goal.weights.stableNormalized();
  const std::vector<double> key(direction.begin(), direction.end());
  if (goal.guide.is_empty() && paths_.contains(key)) return paths_.at(key);
  std::optional<Steps> steps = pool_.graph().best_path(goal);
  if (steps) steps = with_inert_in_one_run(*steps, goal);
  if (goal.guide.is_empty()) paths_[key] = steps;
  return steps;
}

std::vector<Goal> SearchingSolver::main_goals() const {
  const std::vector<std::size_t> all = all_scores();
  std::vector<Goal> goals{goal_of(all)};
  for (std::size_t first = 0; first < all.size() && all.size() > 1; ++first) goals.push_back(goal_of({first}));
  if (all.size() == kMostWithPairs) std::ranges::move(pair_goals(), std::back_inserter(goals));
  return goals;
}

std::vector<Goal> SearchingSolver::pair_goals() const {
  std::vector<Goal> goals;
  for (const std::size_t second : all_scores()) {
    for (std::size_t first = 0; first < second; ++first) goals.push_back(goal_of({first, second}));
  }
  return goals;
}

bool SearchingSolver::begin() {
  const Index budget = pool_.left();
  if (floors_.empty()) {
    floors_ = sample_floors(pool_, std::min(kMostForFloors, share_of_budget(kForFloors, budget)), dice_);
  }
  BitRows ends(2, space().active());
  ends.flip(1);
  if (floors_.empty() || !pool_.run(ends)) return false;
  const Index limit = pool_.spent() + share_of_budget(kForStarts, budget);
  for (const Steps& start : starts_) {
    if (pool_.spent() < limit) pool_.run(pool_.masks_of(start, all_scores()));
  }
  return true;
}

/// The order of the features' effects alone and at the input. For an additive model, or a rising function of one, it is
/// the best there is, which a surrogate would only come near.
void SearchingSolver::try_single_effects() {
  const Index count = space().active();
  BitRows kept(2 * count, count);
  for (Index i = 0; i < count; ++i) {
    kept.set(i, i);
    kept.set(count + i, i);
    kept.flip(count + i);
  }
  if (kept.rows() > share_of_budget(kForStarts, pool_.left()) || !pool_.run(kept)) return;
  const Index column = space().scores()[0].output;
  const Link link(pool_, column);
  const auto linked = [&](std::uint64_t key) {
    return link.from_output(pool_.output(pool_.find(key).value(), column));
  };
  const std::uint64_t all = pool_.keys().of_all();
  Vector effects(count);
  for (Index i = 0; i < count; ++i) {
    effects[i] = (linked(pool_.keys().of(i)) - linked(0)) + (linked(all) - linked(all ^ pool_.keys().of(i)));
  }
  Steps steps(count);
  std::iota(steps.begin(), steps.end(), 0);
  std::ranges::stable_sort(steps, std::greater{}, [&](Index i) { return effects[i]; });
  steps.insert(steps.begin() + (effects.array() > 0).count(), space().inert(), kInertStep);
  pool_.run(pool_.masks_of(steps, all_scores()));
}

void SearchingSolver::pursue(std::vector<Pursuit>& pursuits, Index reserve, Index most_rounds) {
  const auto value_of = [&](const Goal& goal, const std::optional<Steps>& steps) {
    double sum = 0;
    for (const std::size_t s : goal.scores()) {
      sum += goal.weights[static_cast<Index>(s)] * (steps ? score_of(*steps, s).value_or(NAN) : NAN);
    }
    return sum;
  };
  bool can_pay = true;
  for (Index round = 0, idle = 0; round < most_rounds && can_pay && pool_.left() > reserve; ++round) {
    allow_interrupt();
    update_ceilings();
    std::vector<BitRows> focus;
    ++idle;
    for (Pursuit& pursuit : pursuits) {
      const Goal goal = on_scores(pursuit.goal);
      const double before = value_of(goal, std::exchange(pursuit.best, best_path(goal)));
      if (!(value_of(goal, pursuit.best) - before <= kLeastGain)) idle = 0;
      if (pursuit.best) focus.push_back(pool_.masks_of(*pursuit.best, goal.scores()));
    }
    if (idle >= std::min(kMostPatience, 2 * space().active())) return;

    const Surrogate surrogate(pool_, focus, masks_to_fit(space().active(), effort_),
                              kFalloffs.at(idle % kFalloffs.size()));
    can_pay = false;
    for (Pursuit& pursuit : pursuits) {
      if (pool_.left() <= reserve) break;
      const Goal goal = on_scores(pursuit.goal);
      const Steps steps = propose(pool_, surrogate, goal, pursuit.best, pursuit.daring, dice_);
      const double to_beat = goal.guide.is_empty() ? value_of(goal, pursuit.best) : NAN;
      const std::optional<double> fresh = try_order(pool_, surrogate, goal, steps, to_beat);
      if (!fresh) continue;
      can_pay = true;
      const bool is_timid = *fresh < kWantedNew;
      pursuit.daring = is_timid ? std::min(kMostDaring, pursuit.daring * kDaringStep) : pursuit.daring / kDaringStep;
    }
  }
}

void SearchingSolver::search(const std::vector<Goal>& side_goals) {
  const Index budget = pool_.left();
  if (!begin()) return;
  try_single_effects();
  constexpr Index kEndless = std::numeric_limits<Index>::max();
  std::vector<Pursuit> main;
  for (Goal& goal : main_goals()) main.push_back({std::move(goal), kFirstDaring});
  pursue(main, share_of_budget(kLeftForSideGoals, budget), kEndless);

  // A frontier ends at the two single bests, so each needs the other scores too.
  update_ceilings();
  for (const std::size_t score : all_scores()) {
    const Order& order = ceiling(score).order;
    if (!order.empty()) pool_.run(pool_.masks_of(space().steps_of(order), all_scores()));
  }
  std::vector<Pursuit> side;
  for (const Goal& goal : side_goals) side.push_back({goal, 0});
  if (space().scores().size() > kMostWithPairs) {
    for (Goal& goal : pair_goals()) side.push_back({std::move(goal), 0});
  }
  if (!side.empty()) pursue(side, 0, 1);
  pursue(main, 0, kEndless);
}

std::unique_ptr<OrderSolver> searching_solver(OrderSpace space, const OrderOptions& options) {
  if (space.active() > kMostMovedSingly) return grouped_solver(std::move(space), options);
  return std::make_unique<SearchingSolver>(std::move(space), options);
}

}  // namespace incompat::detail

// What follows from a solver's best paths: ceilings, frontiers and joint shares.
#include "orders/solver.hpp"

#include <algorithm>
#include <queue>

#include "orders/search.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {
namespace {

/// At each end of a frontier, this small weight on the other score breaks ties.
constexpr double kTieBreak = 1e-9;

/// A point counts as a corner if it lies further than this from its chord, in shares.
constexpr double kLeastCorner = 1e-11;

struct Corner {
  OrderPoint point;
  Eigen::Vector2d shares;
};

/// Two neighbouring corners, between which another may lie.
struct Chord {
  Eigen::Vector2d left;
  Eigen::Vector2d right;

  /// A new corner lies in the triangle above the chord, so the chords with large triangles come first.
  [[nodiscard]] double area() const { return (right - left).cwiseAbs().prod(); }
  [[nodiscard]] Eigen::Vector2d normal() const { return {left[1] - right[1], right[0] - left[0]}; }
  bool operator<(const Chord& other) const { return area() < other.area(); }
};

double direction_of(const OrderScore& score) { return score.higher_is_better ? 1 : -1; }

/// Sets the order whose mean share of these scores is largest, and returns that mean.
std::optional<double> joint_share_of(const OrderSolver& solver, const std::vector<std::size_t>& scores, Order& order) {
  if (!std::ranges::all_of(scores, [&](std::size_t s) { return solver.ceiling(s).has_signal; })) return std::nullopt;
  const std::optional<Steps> steps = solver.best(solver.goal_of(scores));
  if (!steps) return std::nullopt;
  order = solver.space().order_of(*steps);
  double sum = 0;
  for (const std::size_t s : scores) sum += solver.share_of(solver.score_of(*steps, s).value(), s);
  return std::min(1.0, sum / static_cast<double>(scores.size()));
}

}  // namespace

std::unique_ptr<OrderSolver> OrderSolver::make(OrderProblem problem, const OrderOptions& options, SearchAids aids) {
  require(options.passes.value_or(0) >= 0, "the search has {} passes. Give 0 or more.", options.passes.value_or(0));
  if (!options.groups.empty()) aids.groupings = {{options.groups}};
  OrderSpace space(std::move(problem), std::move(aids));
  if (enumerates(space, options.passes)) return exact_solver(std::move(space));
  if (space.active() > kMostSearchedAtOnce) return refining_solver(std::move(space), options);
  return std::make_unique<SearchingSolver>(std::move(space), options);
}

bool OrderSolver::solve(const std::vector<Goal>& side_goals) {
  search(side_goals);
  return update_ceilings();
}

Goal OrderSolver::goal_of(const std::vector<std::size_t>& scores) const {
  Goal goal{Vector::Zero(std::ssize(space_.scores()))};
  for (const std::size_t score : scores) goal.weights[static_cast<Index>(score)] = 1;
  return goal;
}

bool OrderSolver::update_ceilings() {
  ceilings_.resize(space_.scores().size());
  bool all = true;
  for (std::size_t s = 0; s < ceilings_.size(); ++s) {
    const double direction = direction_of(space_.scores()[s]);
    const std::optional<Steps> steps = best_path({direction * goal_of({s}).weights});
    OrderCeiling& ceiling = ceilings_[s] = {.floor = floor_of(s), .has_signal = false};
    all = all && steps;
    if (!steps) continue;
    ceiling.best = score_of(*steps, s).value();
    ceiling.order = space_.order_of(*steps);
    const double lead = direction > 0 ? ceiling.best - ceiling.floor.high : ceiling.floor.low - ceiling.best;
    const double resolution = space_.resolution(s, output_scale(s));
    ceiling.has_signal = lead > resolution;
    ceiling.is_flat = std::abs(ceiling.best - ceiling.floor.value) <= resolution;
  }
  return all;
}

Goal OrderSolver::in_score_units(const Goal& in_shares) const {
  Goal goal = in_shares;
  for (const std::size_t s : in_shares.scores()) {
    const OrderCeiling& ceiling = ceilings_[s];
    // Until a score shows a signal, the size of its outputs stands in for its range.
    double range = ceiling.has_signal ? std::abs(ceiling.best - ceiling.floor.value) : output_scale(s);
    // A sliver of room must not weigh as much as another score's whole range.
    if (range < space_.aids().negligible * span_of(s)) range = span_of(s);
    goal.weights[static_cast<Index>(s)] *= direction_of(space_.scores()[s]) / (range > 0 ? range : 1);
  }
  return goal;
}

std::optional<Steps> OrderSolver::best(const Goal& in_shares) const { return best_path(in_score_units(in_shares)); }

double OrderSolver::share_of(double value, std::size_t score) const {
  const OrderCeiling& about = ceilings_[score];
  return (value - about.floor.value) / (about.best - about.floor.value);
}

double OrderSolver::span_of(std::size_t score) const {
  const Vector& weights = space_.scores()[score].weights;
  return output_range(score) * weights.segment(1, weights.size() - 2).cwiseAbs().sum();
}

/// A weighted sum finds only corners of the convex hull. The weights normal to the chord between two corners find the
/// next one, or show that there is none between them.
std::vector<OrderPoint> OrderSolver::frontier(std::size_t first, std::size_t second) const {
  Index solves = 0;
  const auto corner_at = [&](const Eigen::Vector2d& weights) -> std::optional<Corner> {
    ++solves;
    const std::optional<Steps> steps =
        best({weights[0] * goal_of({first}).weights + weights[1] * goal_of({second}).weights});
    if (!steps) return std::nullopt;
    const std::array scores{score_of(*steps, first).value(), score_of(*steps, second).value()};
    return Corner{{scores, space_.order_of(*steps)}, {share_of(scores[0], first), share_of(scores[1], second)}};
  };
  std::vector<Corner> corners;
  std::priority_queue<Chord> chords;
  for (const Eigen::Vector2d& weights : {Eigen::Vector2d(kTieBreak, 1), {1, 1}, {1, kTieBreak}}) {
    const std::optional<Corner> corner = corner_at(weights);
    if (!corner) return {};
    if (!corners.empty() && (corner->shares - corners.back().shares).norm() <= kLeastCorner) continue;
    if (!corners.empty()) chords.push({corners.back().shares, corner->shares});
    corners.push_back(*corner);
  }
  while (!chords.empty() && solves < affordable_solves()) {
    const Chord chord = chords.top();
    chords.pop();
    if (chord.normal().minCoeff() <= 0) continue;
    const Eigen::Vector2d normal = chord.normal().normalized();
    const std::optional<Corner> corner = corner_at(normal);
    if (!corner || normal.dot(corner->shares - chord.left) <= kLeastCorner) continue;
    chords.push({chord.left, corner->shares});
    chords.push({corner->shares, chord.right});
    corners.push_back(*corner);
  }
  std::ranges::sort(corners, {}, [](const Corner& corner) { return corner.shares[0]; });
  std::vector<OrderPoint> points;
  for (Corner& corner : corners) points.push_back(std::move(corner.point));
  return points;
}

}  // namespace detail

std::string to_string(Certainty certainty) {
  constexpr std::array kWords{"exact", "estimated", "found"};
  return kWords.at(static_cast<std::size_t>(certainty));
}

BestOrders best_orders(const OrderProblem& problem, const OrderOptions& options) {
  const auto solver = detail::OrderSolver::make(problem, options);
  detail::require(solver->solve(), "{} passes do not suffice for one order of {} features. Allow more.",
                  options.passes.value_or(0), problem.features);
  BestOrders found{solver->certainty(), solver->passes(), solver->groups()};
  const std::vector<std::size_t> all = solver->space().all_scores();
  for (const std::size_t first : all) {
    found.scores.push_back(solver->ceiling(first));
    for (std::size_t second = first + 1; second < all.size(); ++second) {
      OrderPair& pair = found.pairs.emplace_back(OrderPair{first, second});
      pair.joint_share = detail::joint_share_of(*solver, {first, second}, pair.order);
      if (pair.joint_share) pair.frontier = solver->frontier(first, second);
    }
  }
  found.joint_share = detail::joint_share_of(*solver, all, found.order);
  return found;
}

}  // namespace incompat

#include "tradeoffs/league.hpp"

#include <set>

#include "sampling/random.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

Order active_in_any(const std::vector<League::Member>& members) {
  std::set<Index> active;
  for (const League::Member& member : members) {
    for (const Index cell : member.game->active()) active.insert(cell);
  }
  return {active.begin(), active.end()};
}

/// The readings of one game, which are neighbours among the columns of the outputs.
struct Columns {
  std::shared_ptr<const RankedGame> game;
  std::vector<Reading> readings;
};

}  // namespace

League::League(std::vector<Member> members)
    : members_(std::move(members)), shapes_(game().cells().count(), active_in_any(members_)) {}

bool League::has(std::size_t axis) const { return position_of(axis) < members_.size(); }

std::size_t League::position_of(std::size_t axis) const {
  return std::ranges::find(members_, axis, &Member::axis) - members_.begin();
}

Goal League::goal_of(const Axes& axes) const {
  std::vector<std::size_t> scores;
  for (const std::size_t axis : axes) scores.push_back(position_of(axis));
  return solver_->goal_of(scores);
}

OrderProblem League::problem(bool keeps) const {
  OrderProblem problem{.features = game().cells().count()};
  std::vector<Columns> all;
  std::vector<std::pair<std::shared_ptr<const RankedGame>, Reading>> by_column;
  for (const Member& member : members_) {
    const RankingTerms& terms = member.game->terms();
    if (all.empty() || all.back().game->key() != member.game->key()) all.push_back({member.game, {}});
    std::vector<Reading>& readings = all.back().readings;
    if (std::ranges::find(readings, terms.reading) == readings.end()) {
      readings.push_back(terms.reading);
      by_column.emplace_back(member.game, terms.reading);
    }
    const Index column = std::ssize(by_column) - (readings.end() - std::ranges::find(readings, terms.reading));
    problem.scores.push_back({terms.weights, terms.removes, member.higher_is_better, column});
  }
  for (Index cell = 0; cell < problem.features; ++cell) {
    if (!std::ranges::binary_search(shapes_.active(), cell)) problem.inert.push_back(cell);
  }
  problem.outputs = [all, keeps, count = std::ssize(by_column)](const BitRows& kept) {
    Matrix outputs(kept.rows(), count);
    Index first = 0;
    for (const auto& [game, readings] : all) {
      outputs.middleCols(first, std::ssize(readings)) = game->readings(kept, readings, keeps);
      first += std::ssize(readings);
    }
    return outputs;
  };
  problem.rounding = [by_column](Index column) { return by_column[column].first->rounding(by_column[column].second); };
  return problem;
}

std::optional<Index> League::masks_to_enumerate(std::optional<Index> most) const {
  const Index active = std::ssize(shapes_.active());
  if (!most) require_few_enough(active);
  return enumerates(OrderSpace(problem(false)), most) ? std::optional(Index{1} << active) : std::nullopt;
}

void League::make_solver(const OrderOptions& options, bool keeps) {
  const auto is_additive = [&](const Member& member) {
    return member.game->is_additive() && member.game->key() == game().key();
  };
  solver_ = std::ranges::all_of(members_, is_additive)
                ? additive_solver(OrderSpace(problem(false)), game().terms().gains, options.seed)
                : OrderSolver::make(problem(keeps), options);
}

void League::adopt(const Order& order, std::size_t axis) {
  solver_->adopt(solver_->space().steps_of(order), position_of(axis));
}

std::optional<double> League::known_score(const Vector& attribution, std::size_t axis) const {
  if (!has_orders_) return std::nullopt;
  const Vector seen = game().seen(attribution);
  const Order as_ranked = shapes_.order_of(seen);
  const Steps steps = solver_->space().steps_of(as_ranked);
  for (std::size_t place = 1; place < steps.size(); ++place) {
    const bool matters = steps[place - 1] != kInertStep || steps[place] != kInertStep;
    if (matters && are_tied(seen[as_ranked[place - 1]], seen[as_ranked[place]])) return std::nullopt;
  }
  return solver_->score_of(steps, position_of(axis));
}

Order League::best_with_random_ties(std::size_t axis, std::uint64_t stream) const {
  const std::size_t score = position_of(axis);
  const Vector& weights = members_[score].game->terms().weights;
  Order order = solver_->ceiling(score).order;
  for (Index first = 0, end = 1; first < std::ssize(order); first = end++) {
    while (end < std::ssize(order) && weights[end] == 0) ++end;
    const Order run(order.begin() + first, order.begin() + end);
    const Order shuffled = Random(stream, first).permutation(end - first);
    for (Index i = 0; i < end - first; ++i) order[first + i] = run[shuffled[i]];
  }
  return order;
}

}  // namespace incompat::detail

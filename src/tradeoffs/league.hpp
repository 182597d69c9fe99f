/// Scores of the ranking that one solver orders together.
///
/// Scores that read the model in one way form a league, and share its masks. Another baseline, other cells or a region
/// make another, since their inert features and their budgets differ.
#pragma once

#include "orders/solver.hpp"
#include "scores/ranking.hpp"
#include "tradeoffs/shapes.hpp"

namespace incompat::detail {

/// Positions among the axes.
using Axes = std::vector<std::size_t>;

class League {
 public:
  struct Member {
    std::size_t axis;
    std::shared_ptr<const RankedGame> game;
    bool higher_is_better;
  };

  /// The games must rank the same cells. A cell is inert if it is so in all of them.
  explicit League(std::vector<Member> members);

  [[nodiscard]] const RankedGame& game() const { return *members_.front().game; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const Shapes& shapes() const { return shapes_; }
  [[nodiscard]] const OrderSolver& solver() const { return *solver_; }
  [[nodiscard]] bool has_orders() const { return has_orders_; }
  [[nodiscard]] Index passes() const { return solver_->passes() * game().terms().passes_per_mask; }

  [[nodiscard]] bool has(std::size_t axis) const;
  [[nodiscard]] std::size_t position_of(std::size_t axis) const;
  [[nodiscard]] Goal goal_of(const Axes& axes) const;

  /// The masks that enumerating would take, if that is possible within so many.
  [[nodiscard]] std::optional<Index> masks_to_enumerate(std::optional<Index> most) const;

  /// With `keeps`, the probe's pool gets the masks, for another league to read.
  void make_solver(const OrderOptions& options, bool keeps);
  void adopt(const Order& order, std::size_t axis);
  void solve(const std::vector<Goal>& side_goals) { has_orders_ = solver_->solve(side_goals); }

  /// An attribution that is ranked in this order of the cells.
  [[nodiscard]] Vector attribution_of(const Order& order) const { return game().attribution_for(shapes_.ranks(order)); }

  /// The score without a pass. Empty if the solver lacks a mask, or the attribution has ties that matter.
  [[nodiscard]] std::optional<double> known_score(const Vector& attribution, std::size_t axis) const;

  /// The score's best order, shuffled wherever the score does not tell two places apart.
  [[nodiscard]] Order best_with_random_ties(std::size_t axis, std::uint64_t stream) const;

 private:
  [[nodiscard]] OrderProblem problem(bool keeps) const;

  std::vector<Member> members_;
  Shapes shapes_;
  std::unique_ptr<OrderSolver> solver_;
  bool has_orders_ = false;
};

}  // namespace incompat::detail

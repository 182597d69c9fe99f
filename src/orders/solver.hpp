/// The solvers behind best_orders. A study asks them more than that call does.
#pragma once

#include "orders/space.hpp"

namespace incompat::detail {

/// Goals are given in *shares*: a weight of 1 on a score is worth 1 from its floor to its best, in its own direction.
class OrderSolver {
 public:
  /// Enumerates if the options allow it. Otherwise it is ready to search, and has spent nothing.
  [[nodiscard]] static std::unique_ptr<OrderSolver> make(OrderProblem problem, const OrderOptions& options);

  explicit OrderSolver(OrderSpace space) : space_(std::move(space)) {}
  OrderSolver(const OrderSolver&) = delete;
  OrderSolver& operator=(const OrderSolver&) = delete;
  virtual ~OrderSolver() = default;

  [[nodiscard]] const OrderSpace& space() const { return space_; }
  [[nodiscard]] virtual Certainty certainty() const = 0;
  [[nodiscard]] virtual Index passes() const = 0;
  [[nodiscard]] virtual Index groups() const { return 0; }

  /// Reads an order's masks for one score free of charge, since the caller has run them already.
  virtual void adopt(const Steps& /*steps*/, std::size_t /*score*/) {}

  /// Spends the budget on each score, each pair and all together, and a little of it on the `side_goals`. Call it once,
  /// before what follows. Returns whether every score now has an order.
  bool solve(const std::vector<Goal>& side_goals = {});

  [[nodiscard]] const OrderCeiling& ceiling(std::size_t score) const { return ceilings_[score]; }

  /// The best order whose masks have all been run.
  [[nodiscard]] std::optional<Steps> best(const Goal& in_shares) const;

  /// Empty unless its masks have been run.
  [[nodiscard]] virtual std::optional<double> score_of(const Steps& steps, std::size_t score) const = 0;

  [[nodiscard]] double share_of(double value, std::size_t score) const;

  /// The corners of the hull of a pair's trade-offs, with the order of the joint share among them.
  [[nodiscard]] std::vector<OrderPoint> frontier(std::size_t first, std::size_t second) const;

  /// So many calls of `best` are affordable for one question.
  [[nodiscard]] virtual Index affordable_solves() const = 0;

  /// A weight of 1 on each of these scores.
  [[nodiscard]] Goal goal_of(const std::vector<std::size_t>& scores) const;

 protected:
  virtual void search(const std::vector<Goal>& /*side_goals*/) {}

  /// Here the goal's weights are on the scores as they are.
  [[nodiscard]] virtual std::optional<Steps> best_path(const Goal& goal) const = 0;
  [[nodiscard]] virtual Estimate floor_of(std::size_t score) const = 0;

  /// The largest size of the outputs that a score reads.
  [[nodiscard]] virtual double level_of(std::size_t score) const = 0;

  /// Finds each score's best among the masks that have been run. Returns whether all have one.
  bool update_ceilings();
  [[nodiscard]] Goal on_scores(const Goal& in_shares) const;

 private:
  OrderSpace space_;
  std::vector<OrderCeiling> ceilings_;
};

/// The most features that are enumerated.
inline constexpr Index kMostEnumerated = 24;

/// With more active features than this, the search moves groups of them.
inline constexpr Index kMostMovedSingly = 256;

/// Whether the options lead to enumeration.
[[nodiscard]] bool enumerates(const OrderSpace& space, std::optional<Index> passes);

[[nodiscard]] std::unique_ptr<OrderSolver> exact_solver(OrderSpace space);
[[nodiscard]] std::unique_ptr<OrderSolver> searching_solver(OrderSpace space, const OrderOptions& options);

/// For a space without inert features, in which a set's output is the sum of its gains. It asks for no mask.
[[nodiscard]] std::unique_ptr<OrderSolver> additive_solver(OrderSpace space, Vector gains, std::uint64_t seed);

/// What a gain of 1 adds to such a score at each place of an order.
[[nodiscard]] Vector worths_of_places(const OrderScore& score);

/// Refuses more active features than can be enumerated.
void require_few_enough(Index active);

}  // namespace incompat::detail

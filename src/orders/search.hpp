/// The search for best orders, when not all masks can be run.
#pragma once

#include <map>

#include "orders/pool.hpp"
#include "orders/solver.hpp"

namespace incompat::detail {

/// Answers with the best paths through its pool. To fill the pool well, it fits a surrogate to it, lets that propose an
/// order for each goal, runs those orders, and repeats.
class SearchingSolver : public OrderSolver {
 public:
  SearchingSolver(OrderSpace given, const OrderOptions& options);

  Certainty certainty() const override { return Certainty::kFound; }
  Index passes() const override { return pool_.spent(); }
  Index affordable_solves() const override;
  void adopt(const Steps& steps, std::size_t score) override { pool_.adopt(pool_.masks_of(steps, {score})); }
  std::optional<double> score_of(const Steps& steps, std::size_t score) const override;

  /// Takes these floors, and so spends nothing on them.
  void set_floors(std::vector<Estimate> floors) { floors_ = std::move(floors); }

 protected:
  void search(const std::vector<Goal>& side_goals) override;
  std::optional<Steps> best_path(const Goal& goal) const override;
  Estimate floor_of(std::size_t score) const override;
  double level_of(std::size_t score) const override;

  /// Estimates the floors, and runs the starting orders. Returns whether the budget allowed that.
  bool begin();

  /// Each score alone, all together, and each pair if they are few.
  [[nodiscard]] std::vector<Goal> main_goals() const;
  [[nodiscard]] std::vector<std::size_t> all_scores() const;
  [[nodiscard]] OrderPool& pool() { return pool_; }

 private:
  /// A goal, and how the search for it is going.
  struct Pursuit {
    Goal goal;
    double daring;
    std::optional<Steps> best{};
  };

  [[nodiscard]] std::vector<Goal> pair_goals() const;
  void try_single_effects();
  void pursue(std::vector<Pursuit>& pursuits, Index reserve, Index most_rounds);
  [[nodiscard]] bool depends_on_size_alone(std::size_t score) const;
  [[nodiscard]] Steps with_inert_in_one_run(const Steps& steps, const Goal& goal) const;

  OrderPool pool_;
  Dice dice_;
  double effort_;
  std::vector<Steps> starts_;
  std::vector<Estimate> floors_;

  /// The best paths by their goals' directions, while the pool has so many masks.
  mutable std::map<std::vector<double>, std::optional<Steps>> paths_;
  mutable Index paths_hold_for_ = 0;
};

[[nodiscard]] std::unique_ptr<OrderSolver> grouped_solver(OrderSpace space, const OrderOptions& options);

}  // namespace incompat::detail

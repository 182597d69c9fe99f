// The search among many features. An order of groups is an order of features too, so a smaller search moves groups, and
// its best orders are then scored on the features. The floors are those of the features.
#include <algorithm>
#include <map>
#include <numeric>

#include "orders/search.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// The number of groups when the caller names none.
constexpr Index kUsualGroups = 48;

/// At most this fraction of the remaining budget is kept back, to score the groups' best orders on the features.
constexpr double kMostKeptBack = 0.5;

class GroupedSolver final : public SearchingSolver {
 public:
  GroupedSolver(OrderSpace given, const OrderOptions& options)
      : SearchingSolver(std::move(given), options),
        labels_(options.groups),
        seed_(options.seed),
        effort_(options.effort) {
    require(labels_.empty() || std::ssize(labels_) == space().features(),
            "there are {} group labels for {} features. Give one for each.", labels_.size(), space().features());
  }

  Index groups() const override { return std::ssize(members_); }

 private:
  void search(const std::vector<Goal>& /*side_goals*/) override {
    if (!begin()) return;
    update_ceilings();
    const Steps start =
        best(goal_of(space().all_scores())).value_or(space().steps_of(indices_below(space().features())));
    form_groups(start);

    const std::vector<Goal> goals = main_goals();
    Index to_score = 0;
    for (const Goal& goal : goals) to_score += seen().masks_of(start, goal.scores()).rows();
    const Index kept_back = std::min(to_score, static_cast<Index>(kMostKeptBack * static_cast<double>(seen().left())));

    SearchingSolver of_groups(OrderSpace(problem_on_groups()),
                              {.passes = seen().left() - kept_back, .seed = seed_, .effort = effort_});
    std::vector<Estimate> floors;
    for (const std::size_t score : space().all_scores()) floors.push_back(floor_of(score));
    of_groups.set_floors(std::move(floors));
    of_groups.solve();
    seen().charge(of_groups.passes());
    for (const Goal& goal : goals) {
      if (const auto steps = of_groups.best(goal)) seen().run(seen().masks_of(on_features(*steps), goal.scores()));
    }
  }

  /// Within a group, the features keep the order that they have in `start`.
  void form_groups(Steps start) {
    std::erase(start, kInertStep);
    std::map<Index, Order> by_label;
    for (const Index feature : start) {
      if (!labels_.empty()) by_label[labels_[space().active_features()[feature]]].push_back(feature);
    }
    if (by_label.size() < 2 || std::ssize(by_label) > kMostMovedSingly) {
      by_label.clear();
      for (Index i = 0; i < std::ssize(start); ++i) by_label[i * kUsualGroups / std::ssize(start)].push_back(start[i]);
    }
    for (auto& [label, members] : by_label) members_.push_back(std::move(members));
  }

  /// Returns how many groups of the mean size the inert features would fill.
  [[nodiscard]] Index inert_groups() const {
    return (space().inert() * groups() + space().active() - 1) / space().active();
  }

  [[nodiscard]] OrderProblem problem_on_groups() const {
    OrderProblem problem{
        .features = groups() + inert_groups(), .scores = space().scores(), .inert = Order(inert_groups())};
    std::iota(problem.inert.begin(), problem.inert.end(), groups());
    problem.outputs = [this](const BitRows& kept) {
      BitRows of_features(kept.rows(), space().active());
      for (Index row = 0; row < kept.rows(); ++row) {
        kept.for_each_one(row, [&](Index group) {
          for (const Index feature : members_[group]) of_features.set(row, feature);
        });
      }
      return space().outputs(of_features);
    };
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
  [[nodiscard]] Steps on_features(const Steps& of_groups) const {
    Steps steps;
    Index inert_seen = 0;
    for (const Index group : of_groups) {
      if (group != kInertStep) {
        steps.insert(steps.end(), members_[group].begin(), members_[group].end());
      } else if (inert_seen++ == inert_groups() / 2) {
        steps.insert(steps.end(), space().inert(), kInertStep);
      }
    }
    return steps;
  }

  Order labels_;
  std::uint64_t seed_;
  double effort_;
  std::vector<Order> members_;  ///< of each group, as positions among the active features
};

}  // namespace

std::unique_ptr<OrderSolver> grouped_solver(OrderSpace space, const OrderOptions& options) {
  return std::make_unique<GroupedSolver>(std::move(space), options);
}

}  // namespace incompat::detail

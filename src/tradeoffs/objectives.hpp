/// The library's own objectives. Each is in a file of its own, and `objective_for` chooses among them.
#pragma once

#include "incompat/tradeoffs/solve.hpp"
#include "scores/ranking.hpp"

namespace incompat::detail {

using ObjectivePointer = std::shared_ptr<const Objective>;

/// Returns the objective for a registry's score. If `may_search` is false, it is null for a score whose best would have
/// to be searched for. Throws Inapplicable where the score does not apply.
[[nodiscard]] ObjectivePointer objective_for(Probe& probe, const ScoreChoice& choice, bool may_search);

[[nodiscard]] ObjectivePointer ranking_objective(const Probe& probe, const ScoreChoice& choice, RankedGame game);
[[nodiscard]] ObjectivePointer correlation_objective(Probe& probe, const ScoreChoice& choice,
                                                     const CorrelationDraws& draws);
[[nodiscard]] ObjectivePointer concentration_objective(const Probe& probe, const ScoreChoice& choice);
[[nodiscard]] ObjectivePointer black_box_objective(const Probe& probe, const ScoreChoice& choice, Objective::Cost cost,
                                                   std::optional<Vector> optimum);
[[nodiscard]] ObjectivePointer objective_without_best(const Probe& probe, const ScoreChoice& choice);

/// Returns the cost of one score. `is_known` says that an estimate of 0 passes can be trusted.
[[nodiscard]] Objective::Cost cost_of(const ScoreChoice& choice, double passes, bool is_known);

/// The base of the objectives whose name, direction and score are those of a registry's entry.
class RegistryObjective : public Objective {
 public:
  RegistryObjective(const Probe& probe, const ScoreChoice& choice)
      : Objective(choice.label, choice.entry->higher_is_better ? Better::kHigher : Better::kLower, probe),
        choice_(choice) {}

  std::optional<double> score(Probe& probe, const Vector& attribution) const override {
    return incompat::score(probe, choice_, {&attribution}).value;
  }

 private:
  ScoreChoice choice_;
};

}  // namespace incompat::detail

// A registry's score that has no structure to exploit. It is tried on the methods, on the other objectives' bests and
// on blends of those. Its best is exact only if the entry knows its optimum.
#include "tradeoffs/objectives.hpp"

namespace incompat::detail {
namespace {

class BlackBoxObjective final : public RegistryObjective {
 public:
  BlackBoxObjective(const Probe& probe, const ScoreChoice& choice, Cost cost, std::optional<Vector> optimum)
      : RegistryObjective(probe, choice), cost_(cost), optimum_(std::move(optimum)) {}

  Cost cost() const override { return cost_; }

  /// A registry's score may be as slow as the model, so the default's thousands of local changes are not tried.
  void propose(TradeoffProblem& problem) const override {
    if (optimum_) problem.propose(*this, *optimum_);
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    std::optional<Best> found = Objective::best(problem);
    if (found && optimum_) found->certainty = Certainty::kExact;
    return found;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override {
    const std::optional<Vector> found = Objective::tuned_attribution(problem);
    return found && optimum_ ? optimum_ : found;
  }

 private:
  Cost cost_;
  std::optional<Vector> optimum_;
};

}  // namespace

ObjectivePointer black_box_objective(const Probe& probe, const ScoreChoice& choice, Objective::Cost cost,
                                     std::optional<Vector> optimum) {
  return std::make_shared<BlackBoxObjective>(probe, choice, cost, std::move(optimum));
}

}  // namespace incompat::detail

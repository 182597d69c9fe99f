// A score of concentration, such as Gini's. It sees only the sizes of the values, and is best when one feature holds
// everything.
#include "tradeoffs/attribution_builder.hpp"
#include "tradeoffs/candidates.hpp"
#include "tradeoffs/objectives.hpp"

namespace incompat::detail {
namespace {

class ConcentrationObjective final : public RegistryObjective {
 public:
  using RegistryObjective::RegistryObjective;

  Cost cost() const override { return {.is_free = true}; }
  Structure structure() const override { return {.ignores_order = true}; }

  void propose(TradeoffProblem& problem) const override {
    const AttributionBuilder& builder = problem.builder();
    if (builder.active().empty()) return;
    problem.add(builder.concentrated(builder.spread_out(Vector::Ones(std::ssize(builder.active())))),
                problem.black_boxes(problem.all()));
  }

  /// Thins the other objectives' best attributions out to 1, 2, 3, ... features, in steps that grow by a quarter.
  void propose_compromises(TradeoffProblem& problem, const ObjectiveSet& set) const override {
    const AttributionBuilder& builder = problem.builder();
    for (const Vector& other : leaders_on_rest(problem, set, *this)) {
      problem.add(builder.concentrated(other), set);
      for (Index count = 2; count < std::ssize(builder.active()); count += (count + 3) / 4) {
        problem.add(builder.thinned(other, count), set);
      }
    }
  }

  /// Shuffling would not change this score, so the floor is that of uniform random values.
  std::optional<Estimate> floor(TradeoffProblem& problem) const override {
    return sampled_floor(problem, *this,
                         [&](Random& random, Index /*draw*/) { return random.uniforms(problem.features()); });
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    std::optional<Best> found = Objective::best(problem);
    if (found) found->certainty = Certainty::kExact;
    return found;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override {
    if (problem.best_on(*this) == nullptr) return std::nullopt;
    return problem.builder().concentrated(Random(hash_bytes(name(), problem.stream()), 0).uniforms(problem.features()));
  }
};

}  // namespace

ObjectivePointer concentration_objective(const Probe& probe, const ScoreChoice& choice) {
  return std::make_shared<ConcentrationObjective>(probe, choice);
}

}  // namespace incompat::detail

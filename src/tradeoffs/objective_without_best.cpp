// A score that a new attribution does not have: one of the explainer or of the data set, or one that was computed
// elsewhere. Only the methods' known scores enter, as a rank agreement.
#include "tradeoffs/objectives.hpp"

namespace incompat::detail {
namespace {

class ObjectiveWithoutBest final : public RegistryObjective {
 public:
  using RegistryObjective::RegistryObjective;

  std::optional<double> score(Probe& /*probe*/, const Vector& /*attribution*/) const override { return std::nullopt; }
  bool has_best() const override { return false; }
};

}  // namespace

ObjectivePointer objective_without_best(const Probe& probe, const ScoreChoice& choice) {
  return std::make_shared<ObjectiveWithoutBest>(probe, choice);
}

}  // namespace incompat::detail

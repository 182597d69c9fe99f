// A correlation between an attribution's sums over sets and the sets' effects. Its floor is 0, and both its best and
// its trade-off with another correlation have closed forms; analysis/correlation.hpp derives them.
#include "analysis/correlation.hpp"
#include "tradeoffs/attribution_builder.hpp"
#include "tradeoffs/bands.hpp"
#include "tradeoffs/objectives.hpp"

namespace incompat::detail {
namespace {

ConflictMap conflict_between(const Correlation& first, const Correlation& second, const AttributionBuilder& builder) {
  const Finding finding = assess(first.form(), second.form(), {.most_pictured = kMostPictured});
  ConflictMap map{.index = finding.plain.index,
                  .modes = finding.plain.modes,
                  .bands = bands_of(finding),
                  .feature_map = builder.spread_out(finding.feature_map),
                  .map_from_halves = finding.map_from_halves,
                  .pictures_are_noise = finding.pictures_are_noise};
  for (BandResult& band : map.bands) {
    if (band.picture.size() > 0) band.picture = builder.spread_out(band.picture);
  }
  return map;
}

class CorrelationObjective final : public RegistryObjective {
 public:
  CorrelationObjective(const Probe& probe, const ScoreChoice& choice, Correlation correlation)
      : RegistryObjective(probe, choice), correlation_(std::move(correlation)) {}

  Structure structure() const override {
    return {.form = has_signal() ? &form() : nullptr, .correlation = &correlation_};
  }

  /// A candidate that was fitted to the draws would overstate its correlation on them, so its cosine with the optimum
  /// is used instead.
  std::optional<double> score_candidate(TradeoffProblem& problem, const Vector& attribution,
                                        Spending /*spending*/) const override {
    if (!has_signal()) return std::nullopt;
    return correlation_.best() * cosine_with_optimum(form(), attribution(problem.builder().active()));
  }

  void propose(TradeoffProblem& problem) const override {
    if (has_signal()) problem.add(optimum_in(problem), problem.black_boxes(problem.all()));
  }

  /// The joint solvers make a correlation's compromises.
  void propose_compromises(TradeoffProblem& /*problem*/, const ObjectiveSet& /*set*/) const override {}

  std::optional<Estimate> floor(TradeoffProblem& /*problem*/) const override { return Estimate{}; }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    return Best{.value = std::max(Objective::best(problem).value_or(Best{}).value, correlation_.best()),
                .certainty = correlation_.is_sampled() ? Certainty::kEstimated : Certainty::kExact,
                .attribution = has_signal() ? optimum_in(problem) : Vector(),
                .estimate = correlation_.estimate(),
                .is_noisy = correlation_.is_noisy(),
                .tested_against_floor = true};
  }

  std::optional<Outcome> obstacle(const TradeoffProblem& /*problem*/) const override {
    if (has_signal()) return std::nullopt;
    return correlation_.signal() == Signal::kNone ? Outcome::kNoSignal : Outcome::kTooFewDraws;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override { return optimum_in(problem); }

  std::optional<PairSolution> solve_pair(const TradeoffProblem& problem, const Objective& second) const override {
    const Correlation* other = second.structure().correlation;
    if (other == nullptr) return std::nullopt;
    const auto pair = has_signal() && !second.obstacle(problem) ? correlate(correlation_, *other) : std::nullopt;
    if (!pair) return PairSolution{};
    return PairSolution{pair->joint_share, pair->estimate, problem.builder().from_active(pair->attribution),
                        pair->frontier, conflict_between(correlation_, *other, problem.builder())};
  }

 private:
  bool has_signal() const { return correlation_.signal() == Signal::kClear; }
  const QuadraticForm& form() const { return correlation_.form().form(); }
  Vector optimum_in(const TradeoffProblem& problem) const { return problem.builder().from_active(form().optimum()); }

  Correlation correlation_;
};

}  // namespace

ObjectivePointer correlation_objective(Probe& probe, const ScoreChoice& choice, const CorrelationDraws& draws) {
  const bool input_has_effect = std::abs(probe.value() - probe.base_value()) > probe.rounding();
  return std::make_shared<CorrelationObjective>(probe, choice,
                                                Correlation(draws, probe.active(probe.features()), input_has_effect));
}

}  // namespace incompat::detail

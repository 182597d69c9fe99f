// Whether the sets that an attribution values more have the larger effects, among sets of one size. The infidelities
// ask also for the right total and the right scale, which is most of what they differ on.
#include "metrics/mask_draws.hpp"
#include "probe/rounding.hpp"
#include "scores/scoring.hpp"

namespace incompat::detail {
namespace {

CorrelationDraws draws_for(Probe& probe, Options& options, const MaskMove& move) {
  options.settle("samples", kUsualSamples);
  MaskDraws draws = draw_masks(probe, options, *law_for(probe, options), move);
  const Vector outputs =
      move.removes ? Vector(probe.value() - draws.effects.array()) : Vector(probe.base_value() + draws.effects.array());
  return {.sets = std::move(draws.sets),
          .effects = std::move(draws.effects),
          .weights = std::move(draws.weights),
          .rounding = rounding_in(probe, outputs),
          .holds_size_fixed = true,
          .is_exchangeable = options.is("patch", "off")};
}

ScoreKind correlation_score(std::string name, std::string summary, const MaskMove& move) {
  return {.about = {std::move(name), std::move(summary), mask_options()},
          .higher_is_better = true,
          .work = pass_per_sample,
          .draws = [move](Probe& probe, Options& options) { return draws_for(probe, options, move); },
          .work_key = [move](const Options&, const MethodChoice*) { return std::string(move.stream); },
          .family = Family::kFaithfulness,
          .paper = "after Bhatt et al., 2020"};
}

}  // namespace

ScoreKind deletion_correlation_score() {
  return correlation_score("deletion_correlation",
                           "correlation of a set's attribution with the drop on removing it, given its size",
                           kDeleting);
}

ScoreKind insertion_correlation_score() {
  return correlation_score("insertion_correlation",
                           "correlation of a set's attribution with the rise on adding it, given its size", kInserting);
}

}  // namespace incompat::detail

// The correlation between an attribution's sum over a set and the set's effect, among sets of equal size. Unlike the
// two infidelities, it ignores the attribution's total and scale, which cause most of their conflict.
#include "metrics/mask_draws.hpp"
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

CorrelationDraws draws_for(Probe& probe, Options& options, const MaskAction& action) {
  options.settle("samples", kDefaultSamples);
  MaskDraws draws = draw_masks(probe, options, *law_for(probe, options), action);
  const Vector outputs = action.removes ? Vector(probe.value() - draws.effects.array())
                                        : Vector(probe.base_value() + draws.effects.array());
  return {.sets = std::move(draws.sets),
          .effects = std::move(draws.effects),
          .weights = std::move(draws.weights),
          .rounding = rounding_in(probe, outputs),
          .holds_size_fixed = true,
          .is_exchangeable = options.is("patch", "off")};
}

ScoreKind correlation_score(std::string name, std::string summary, const MaskAction& action) {
  return {.about = {std::move(name), std::move(summary), mask_options()},
          .work = pass_per_sample,
          .draws = [action](Probe& probe, Options& options) { return draws_for(probe, options, action); },
          .work_key = [action](const Options&, const MethodChoice*) { return std::string(action.stream); },
          .family = Family::kFaithfulness,
          .paper = "after Bhatt et al., 2020"};
}

}  // namespace

std::vector<ScoreKind> mask_correlation_scores() {
  return {
      correlation_score("deletion_correlation",
                        "correlation of a set's attribution with the drop on removing it, given its size", kDeleting),
      correlation_score("insertion_correlation",
                        "correlation of a set's attribution with the rise on adding it, given its size", kInserting)};
}

}  // namespace incompat::detail

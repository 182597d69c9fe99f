#include "tradeoffs/objectives.hpp"

#include "methods/abilities.hpp"
#include "metrics/sample_options.hpp"
#include "scores/score.hpp"
#include "scores/work.hpp"

namespace incompat {
namespace detail {

Objective::Cost cost_of(const ScoreChoice& choice, double passes, bool is_known) {
  return {.passes = passes, .is_free = passes == 0 && is_known, .bypasses_probe = !choice.entry->about.built_in};
}

ObjectivePointer objective_for(Probe& probe, const ScoreChoice& choice, bool may_search) {
  const ScoreKind& entry = *choice.entry;
  if (!entry.has_best()) return objective_without_best(probe, choice);
  if (entry.of == ScoreKind::Of::kConcentration) return concentration_objective(probe, choice);

  Options options = choice.options;
  const bool has_terms = entry.terms && (!entry.has_terms || entry.has_terms(options));
  if (has_terms) {
    if (RankedGame game(probe, entry, options); game.can_show_any_order()) {
      return may_search || game.is_additive() ? ranking_objective(probe, choice, std::move(game)) : nullptr;
    }
  }
  if (const auto draws = entry.higher_is_better ? draws_of(probe, entry, options) : std::nullopt) {
    return correlation_objective(probe, choice, *draws);
  }
  if (!may_search) return nullptr;
  std::optional<Vector> optimum = entry.optimum ? entry.optimum(probe, options) : std::nullopt;
  // Finding the optimum has run the passes that all attributions have in common.
  const double passes = entry.work_key && optimum ? 0 : work_of(probe, choice, nullptr);
  return black_box_objective(probe, choice, cost_of(choice, passes, entry.work || has_terms), std::move(optimum));
}

}  // namespace detail

std::shared_ptr<const Objective> objective(Probe& probe, const std::string& text, const Registry& registry) {
  if (!registry.is_score(text)) return objective(probe, text, measure(probe, registry.metric(text)).form);
  ScoreChoice choice = registry.score(text);
  detail::require_abilities(choice.entry->about, probe.abilities());
  choice.options = detail::with_draws(choice.options, detail::kDefaultSamples);
  return detail::objective_for(probe, choice, true);
}

}  // namespace incompat

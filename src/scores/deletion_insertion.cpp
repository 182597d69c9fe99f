// Deletion and Insertion: the area under the output as features move, the most important first.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

constexpr Index kMaxAutomaticSteps = 100;

Index steps_for(const Probe& probe, const Options& options) {
  return std::min(probe.features().count(), options.is("steps", "auto") ? kMaxAutomaticSteps : options.count("steps"));
}

/// Returns the weights of the trapezoid rule. If the steps do not divide the features, some steps move one feature
/// more.
RankingTerms area_terms(const Probe& probe, Options& options, bool removes) {
  const Index d = probe.features().count();
  const Index steps = steps_for(probe, options);
  options.settle("steps", steps);
  RankingTerms terms{Vector::Zero(d + 1), removes, reading_in(options), baseline_in(options)};
  for (Index step = 0; step < steps; ++step) {
    const Index from = step * d / steps;
    const Index to = (step + 1) * d / steps;
    const double width = options.is("spacing", "moved") ? static_cast<double>(to - from) / static_cast<double>(d)
                                                        : 1 / static_cast<double>(steps);
    terms.weights[from] += width / 2;
    terms.weights[to] += width / 2;
  }
  return terms;
}

ScoreKind area_score(std::string name, std::string summary, bool removes) {
  return {
      .about = {.name = std::move(name),
                .summary = std::move(summary),
                .options = {count_option("steps", "auto", "auto is one for each feature, up to 100"), output_option(),
                            word_option("spacing", {"moved", "even"},
                                        "a step is as wide as the share that it moves, or all are alike"),
                            baseline_option(), seed_option()},
                .revision = 2},
      .higher_is_better = !removes,
      .work = [](const Probe& probe, const Options& options,
                 const MethodChoice*) { return static_cast<double>(steps_for(probe, options)); },
      .terms = [removes](const Probe& probe, Options& options) { return area_terms(probe, options, removes); },
      .family = Family::kFaithfulness,
      .paper = "Petsiuk et al., 2018"};
}

}  // namespace

std::vector<ScoreKind> area_scores() {
  // Removing the lowest features leaves the highest, so this is the Insertion curve read backwards.
  ScoreKind least_first = area_score(
      "least_first_auc", "area under the output as the lowest features go first; it equals insertion_auc", false);
  least_first.about.revision = 1;
  least_first.paper = "Samek et al., 2017";
  return {area_score("deletion_auc", "area under the output as features go to the baseline", true),
          area_score("insertion_auc", "area under the output as features are added to the baseline", false),
          least_first};
}

}  // namespace incompat::detail

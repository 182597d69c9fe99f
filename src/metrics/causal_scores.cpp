// Deletion and Insertion: the area under the output as features move, the most important first.
#include "metrics/common.hpp"

namespace incompat::detail {
namespace {

Index steps_for(const Probe& probe, const Options& options) {
  return std::min(probe.features().count(), options.is("steps", "auto") ? 100 : options.count("steps"));
}

Score area(Probe& probe, Options& options, const Vector& attribution, bool deleting) {
  const Index d = attribution.size();
  const Index steps = steps_for(probe, options);
  options.settle("steps", steps);
  Order order = Random(stream_for(probe, options), 0).permutation(d);
  std::ranges::stable_sort(order, [&](Index i, Index j) { return attribution[i] > attribution[j]; });

  Score score{.fractions = Vector(steps + 1)};
  BitRows moved(steps + 1, d);
  for (Index step = 0; step <= steps; ++step) {
    for (Index i = 0; i < step * d / steps; ++i) moved.set(step, order[i]);
    score.fractions[step] = static_cast<double>(step) / static_cast<double>(steps);
  }
  score.curve = probe.values(deleting ? moved.flipped() : moved, probe.features(),
                             options.is("output", "probability") ? Reading::kProbability : Reading::kOwn);
  score.value = (score.curve.head(steps) + score.curve.tail(steps)).mean() / 2;
  return score;
}

std::vector<Option> curve_options() {
  return {count_option("steps", "auto", "auto is one for each feature, up to 100"),
          word_option("output", {"probability", "logit"}, "logit is the model's own output"), seed_option()};
}

double work(const Probe& probe, const Options& options, const MethodChoice* /*method*/) {
  return static_cast<double>(steps_for(probe, options));
}

}  // namespace

ScoreKind deletion_auc_score() {
  return {.about = {.name = "deletion_auc",
                    .summary = "area under the output as features go to the baseline; lower is better",
                    .options = curve_options()},
          .higher_is_better = false,
          .work = work,
          .run = [](Probe& probe, Options& options, const Scored& scored) {
            return area(probe, options, *scored.attribution, true);
          }};
}

ScoreKind insertion_auc_score() {
  return {.about = {.name = "insertion_auc",
                    .summary = "area under the output as features are added to the baseline; higher is better",
                    .options = curve_options()},
          .higher_is_better = true,
          .work = work,
          .run = [](Probe& probe, Options& options, const Scored& scored) {
            return area(probe, options, *scored.attribution, false);
          }};
}

}  // namespace incompat::detail

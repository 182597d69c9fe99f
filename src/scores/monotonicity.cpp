// Whether the output never falls as features are inserted in ascending order of magnitude.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

Score monotonicity(Probe& probe, Options& options, const Scored& scored) {
  Probe removing = probe_for_baseline(probe, baseline_in(options));
  const Order smallest_first = descending_order(-scored.attribution->cwiseAbs(), stream_for(probe, options));
  const Reading reading = reading_in(options);
  const Vector outputs =
      outputs_along(removing, removing.features(), smallest_first, options.count("step"), false, reading);
  const Index steps = outputs.size() - 1;
  const double deepest_fall = (outputs.head(steps) - outputs.tail(steps)).maxCoeff();
  return {.value = static_cast<double>(deepest_fall <= 4 * probe.rounding(reading))};
}

}  // namespace

ScoreKind monotonicity_score() {
  return {.about = {"monotonicity",
                    "whether the output never falls as features are added, the smallest first",
                    {count_option("step", 1, "features in a step"), output_option(), baseline_option(), seed_option()}},
          .work = pass_per_step,
          .run = monotonicity,
          .family = Family::kFaithfulness,
          .paper = "Arya et al., 2019"};
}

}  // namespace incompat::detail

// The completeness axiom as a test: the attribution must sum to f(input) - f(baseline).
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

double total_change(const Probe& probe, const Options& options) {
  Probe removing = probe_for_baseline(probe, baseline_in(options));
  return removing.value() - removing.base_value();
}

Score is_complete(Probe& probe, Options& options, const Scored& scored) {
  const double change = total_change(probe, options);
  const double allowed = options.number("tolerance") * std::abs(change) + 4 * probe.rounding();
  return {.value = static_cast<double>(std::abs(scored.attribution->sum() - change) <= allowed)};
}

}  // namespace

ScoreKind is_complete_score() {
  return {.about = {"is_complete",
                    "whether the attribution sums to the output less the baseline's",
                    {number_option("tolerance", 0.01, "as a share of that difference", 0, 1e30), baseline_option()}},
          .work = no_passes,
          .run = is_complete,
          .optimum =
              [](Probe& probe, Options& options) {
                const Index d = probe.features().count();
                return Vector::Constant(d, total_change(probe, options) / static_cast<double>(d)).eval();
              },
          .family = Family::kAxioms,
          .paper = "Sundararajan et al., 2017"};
}

}  // namespace incompat::detail

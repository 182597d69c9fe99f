// Scores that follow one chain of sets, and are no sum over it.
#include <numeric>

#include "scores/scoring.hpp"

namespace incompat::detail {
namespace {

constexpr Index kUsualChainPatch = 4;

Score monotonicity(Probe& probe, Options& options, const Scored& scored) {
  Probe removing = removing_by(probe, baseline_in(options));
  const Order smallest_first = falling_order(-scored.attribution->cwiseAbs(), stream_for(probe, options));
  const Reading reading = reading_in(options);
  const Vector outputs =
      outputs_along(removing, removing.features(), smallest_first, options.count("step"), false, reading);
  const Index steps = outputs.size() - 1;
  const double deepest_fall = (outputs.head(steps) - outputs.tail(steps)).maxCoeff();
  return {.value = static_cast<double>(deepest_fall <= 4 * probe.rounding(reading))};
}

/// The patches go one after another, in reading order, whatever the attribution.
class PatchChain {
 public:
  PatchChain(const Probe& probe, const Options& options)
      : removing_(removing_by(probe, baseline_in(options))),
        patches_(patches_for(probe, options, kUsualChainPatch).value_or(probe.features())) {
    Order in_turn(patches_.count());
    std::iota(in_turn.begin(), in_turn.end(), 0);
    const Vector outputs = outputs_along(removing_, patches_, in_turn, 1, true, reading_in(options));
    drops_ = outputs[0] - outputs.tail(patches_.count()).array();
  }

  [[nodiscard]] double mean_error(const Vector& attribution, bool is_gradient) const {
    if (is_gradient) need_entries(removing_);
    const Features& features = removing_.features();
    // A gradient for a pixel holds for each of its channels.
    const Vector claims =
        is_gradient
            ? patches_.sum(
                  features.to_entries(attribution).cwiseProduct(removing_.input().values - baseline_of(removing_)))
            : summed_over(patches_, removing_, attribution);
    Vector sums(claims.size());
    std::partial_sum(claims.begin(), claims.end(), sums.begin());
    return (sums - drops_).squaredNorm() / static_cast<double>(sums.size());
  }

  /// Each patch claims the drop that it adds. That makes no error, unless a feature lies in two patches.
  [[nodiscard]] std::optional<Vector> optimum() const {
    Vector added(drops_.size());
    std::adjacent_difference(drops_.begin(), drops_.end(), added.begin());
    Vector values = removing_.features().sum(patches_.to_entries(added.cwiseQuotient(patches_.sizes())));
    return mean_error(values, false) <= kFloat64 * drops_.squaredNorm() ? std::optional(std::move(values))
                                                                        : std::nullopt;
  }

 private:
  Probe removing_;
  Features patches_;
  Vector drops_;
};

double whole_change(const Probe& probe, const Options& options) {
  Probe removing = removing_by(probe, baseline_in(options));
  return removing.value() - removing.base_value();
}

Score is_complete(Probe& probe, Options& options, const Scored& scored) {
  const double change = whole_change(probe, options);
  const double allowed = options.number("tolerance") * std::abs(change) + 4 * probe.rounding();
  return {.value = static_cast<double>(std::abs(scored.attribution->sum() - change) <= allowed)};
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

ScoreKind patch_infidelity_score() {
  return {
      .about = {"patch_infidelity",
                "error in predicting the drop as patches are removed in reading order",
                {patch_option(kUsualChainPatch),
                 word_option("values", {"contributions", "gradients"},
                             "gradients are multiplied by (input - baseline)"),
                 output_option({"logit", "probability"}), baseline_option()}},
      .higher_is_better = false,
      .work =
          [](const Probe& probe, const Options& options, const MethodChoice*) {
            return static_cast<double>(
                patches_for(probe, options, kUsualChainPatch).value_or(probe.features()).count());
          },
      .run =
          [](Probe& probe, Options& options, const Scored& scored) {
            return Score{
                .value = PatchChain(probe, options).mean_error(*scored.attribution, options.is("values", "gradients"))};
          },
      .optimum =
          [](Probe& probe, Options& options) {
            return options.is("values", "gradients") ? std::nullopt : PatchChain(probe, options).optimum();
          },
      .work_key = same_for_all_methods,
      .family = Family::kFaithfulness,
      .paper = "Yeh et al., 2019"};
}

ScoreKind is_complete_score() {
  return {.about = {"is_complete",
                    "whether the attribution sums to the output less the baseline's",
                    {number_option("tolerance", 0.01, "as a share of that difference", 0, 1e30), baseline_option()}},
          .work = no_passes,
          .run = is_complete,
          .optimum =
              [](Probe& probe, Options& options) {
                const Index d = probe.features().count();
                return Vector::Constant(d, whole_change(probe, options) / static_cast<double>(d)).eval();
              },
          .family = Family::kAxioms,
          .paper = "Sundararajan et al., 2017"};
}

}  // namespace incompat::detail

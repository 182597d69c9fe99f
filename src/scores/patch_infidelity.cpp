// The error in predicting the drop in the output as patches are removed in reading order.
#include <numeric>

#include "scores/built_in.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

constexpr Index kDefaultInfidelityPatch = 4;

/// The drops in the output as patches are removed cumulatively in reading order. They do not depend on the attribution.
struct PatchDrops {
  PatchDrops(const Probe& probe, const Options& options)
      : removing(probe_for_baseline(probe, baseline_in(options))),
        patches(patches_for(probe, options, kDefaultInfidelityPatch).value_or(probe.features())) {
    const Order reading_order = indices_below(patches.count());
    const Vector outputs = outputs_along(removing, patches, reading_order, 1, true, reading_in(options));
    drops = outputs[0] - outputs.tail(patches.count()).array();
  }

  [[nodiscard]] double mean_error(const Vector& of_patches) const {
    Vector sums(of_patches.size());
    std::partial_sum(of_patches.begin(), of_patches.end(), sums.begin());
    return (sums - drops).squaredNorm() / static_cast<double>(sums.size());
  }

  Probe removing;
  Features patches;
  Vector drops;
};

Score run_patch_infidelity(Probe& probe, Options& options, const Scored& scored) {
  const PatchDrops found(probe, options);
  const Features& features = found.removing.features();
  if (!options.is("values", "gradients"))
    return {.value = found.mean_error(regrouped(*scored.attribution, features, found.patches))};
  need_entries(found.removing);
  // A pixel's gradient applies to each of its channels.
  const Vector path = found.removing.input().values - baseline_of(found.removing);
  return {.value = found.mean_error(found.patches.sum(features.to_entries(*scored.attribution).cwiseProduct(path)))};
}

/// Gives each patch the extra drop that its removal causes. That has no error, unless a feature spans two patches.
std::optional<Vector> patch_optimum(Probe& probe, Options& options) {
  if (options.is("values", "gradients")) return std::nullopt;
  const PatchDrops found(probe, options);
  const Features& features = found.removing.features();
  Vector added(found.drops.size());
  std::adjacent_difference(found.drops.begin(), found.drops.end(), added.begin());
  const Vector values = regrouped(added, found.patches, features);
  const double error = found.mean_error(regrouped(values, features, found.patches));
  return error <= kFloat64 * found.drops.squaredNorm() ? std::optional(values) : std::nullopt;
}

double pass_per_patch(const Probe& probe, const Options& options, const MethodChoice* /*method*/) {
  return static_cast<double>(patches_for(probe, options, kDefaultInfidelityPatch).value_or(probe.features()).count());
}

}  // namespace

ScoreKind patch_infidelity_score() {
  return {.about = {"patch_infidelity",
                    "error in predicting the drop as patches are removed in reading order",
                    {patch_option(kDefaultInfidelityPatch),
                     word_option("values", {"contributions", "gradients"},
                                 "gradients are multiplied by (input - baseline)"),
                     output_option({"logit", "probability"}), baseline_option()}},
          .higher_is_better = false,
          .work = pass_per_patch,
          .run = run_patch_infidelity,
          .optimum = patch_optimum,
          .work_key = key_of_options,
          .family = Family::kFaithfulness,
          .paper = "Yeh et al., 2019"};
}

}  // namespace incompat::detail

// The error in predicting the drop in the output as patches are removed in reading order.
#include <numeric>

#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

constexpr Index kDefaultInfidelityPatch = 4;

/// The drops in the output as patches are removed cumulatively in reading order. They do not depend on the attribution.
class PatchDrops {
 public:
  PatchDrops(const Probe& probe, const Options& options)
      : removing_(probe_for_baseline(probe, baseline_in(options))),
        patches_(patches_for(probe, options, kDefaultInfidelityPatch).value_or(probe.features())) {
    Order reading_order(patches_.count());
    std::iota(reading_order.begin(), reading_order.end(), 0);
    const Vector outputs = outputs_along(removing_, patches_, reading_order, 1, true, reading_in(options));
    drops_ = outputs[0] - outputs.tail(patches_.count()).array();
  }

  [[nodiscard]] double mean_error(const Vector& attribution, bool is_gradient) const {
    if (is_gradient) need_entries(removing_);
    const Features& features = removing_.features();
    // A pixel's gradient applies to each of its channels.
    const Vector predicted =
        is_gradient
            ? patches_.sum(
                  features.to_entries(attribution).cwiseProduct(removing_.input().values - baseline_of(removing_)))
            : regrouped(attribution, features, patches_);
    Vector sums(predicted.size());
    std::partial_sum(predicted.begin(), predicted.end(), sums.begin());
    return (sums - drops_).squaredNorm() / static_cast<double>(sums.size());
  }

  /// Gives each patch the extra drop that its removal causes. That has no error, unless a feature spans two patches.
  [[nodiscard]] std::optional<Vector> optimum() const {
    Vector added(drops_.size());
    std::adjacent_difference(drops_.begin(), drops_.end(), added.begin());
    Vector values = regrouped(added, patches_, removing_.features());
    return mean_error(values, false) <= kFloat64 * drops_.squaredNorm() ? std::optional(std::move(values))
                                                                        : std::nullopt;
  }

 private:
  Probe removing_;
  Features patches_;
  Vector drops_;
};

}  // namespace

ScoreKind patch_infidelity_score() {
  return {
      .about = {"patch_infidelity",
                "error in predicting the drop as patches are removed in reading order",
                {patch_option(kDefaultInfidelityPatch),
                 word_option("values", {"contributions", "gradients"},
                             "gradients are multiplied by (input - baseline)"),
                 output_option({"logit", "probability"}), baseline_option()}},
      .higher_is_better = false,
      .work =
          [](const Probe& probe, const Options& options, const MethodChoice*) {
            return static_cast<double>(
                patches_for(probe, options, kDefaultInfidelityPatch).value_or(probe.features()).count());
          },
      .run =
          [](Probe& probe, Options& options, const Scored& scored) {
            return Score{
                .value = PatchDrops(probe, options).mean_error(*scored.attribution, options.is("values", "gradients"))};
          },
      .optimum =
          [](Probe& probe, Options& options) {
            return options.is("values", "gradients") ? std::nullopt : PatchDrops(probe, options).optimum();
          },
      .work_key = key_of_options,
      .family = Family::kFaithfulness,
      .paper = "Yeh et al., 2019"};
}

}  // namespace incompat::detail

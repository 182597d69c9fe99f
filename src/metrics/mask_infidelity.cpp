// How well the sum of an attribution over a set of features predicts the effect of removing, or of keeping, that set.
#include "metrics/common.hpp"
#include "metrics/effects.hpp"
#include "sampling/mask_law.hpp"

namespace incompat::detail {
namespace {

/// With more features than this, a group of draws is too short for Sobol's sequence to gain anything.
constexpr std::size_t kMostSpread = 64;

using Effects = Vector (*)(Probe&, const BitRows&);

Vector of_deleting(Probe& probe, const BitRows& sets) {
  return probe.value() - probe.values(sets.flipped(), probe.features()).array();
}

Vector of_inserting(Probe& probe, const BitRows& sets) {
  return probe.values(sets, probe.features()).array() - probe.base_value();
}

Planes planes_of(const Probe& probe) {
  const Features& features = probe.features();
  require(features.kind() != Features::Kind::kSegments, "patches need a grid, pixels or entries as the features.");
  if (features.kind() != Features::Kind::kEntries) return {.height = features.shape()[0], .width = features.shape()[1]};
  const Geometry geometry(probe.input());
  return {geometry.channels, geometry.height, geometry.width, geometry.channels_last};
}

std::unique_ptr<MaskLaw> law_for(const Probe& probe, const Options& options) {
  const Index d = probe.features().count();
  require(options.is("k", "off") || options.is("patch", "off"), "{}: give k or patch, and not both.", options.name());
  if (!options.is("patch", "off")) return MaskLaw::patches(planes_of(probe), options.count("patch"));
  if (options.is("k", "off")) return MaskLaw::independent(d, options.number("p"));
  require(options.count("k") <= d, "{}: k is {}, and there are {} features. Use at most that.", options.name(),
          options.count("k"), d);
  return MaskLaw::of_size(d, options.count("k"));
}

SampledForm enumerated(Probe& probe, Options& options, const MaskLaw& law, Effects effects) {
  const auto [all, weights] = law.enumerate();
  Order possible;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) possible.push_back(i);
  }
  const BitRows sets = all.select(possible);
  require_rows_fit(options, sets.rows(), sets.columns());
  options.settle("matrix", "exact");
  return QuadraticForm::from_rows(sets.dense(), effects(probe, sets), weights(possible));
}

SampledForm run(Probe& probe, Options& options, Effects effects) {
  const auto law = law_for(probe, options);
  if (options.is("samples", "all")) return enumerated(probe, options, *law, effects);
  const Index d = probe.features().count();
  const Index count = options.count("samples");
  const bool exact = uses_exact_matrix(options, count, d);
  const auto A = exact ? structured_curvature(law->second_moment(), d) : nullptr;
  const std::uint64_t stream = stream_for(probe, options);
  BitRows sets(count, d);
  for (Index i = 0; i < count; ++i) law->draw(Random(stream, i), sets, i);
  const Order active = probe.active(probe.features());
  const bool can_spread = options.is("k", "off") && options.is("patch", "off") && active.size() <= kMostSpread;
  options.settle("sampler", can_spread ? "sobol" : "random");
  if (options.is("sampler", "sobol")) {
    require(can_spread, "{}: sampler=sobol needs p, and at most {} features that are not inert. Leave it at auto.",
            options.name(), kMostSpread);
    spread_bernoulli(stream, sets, active, options.number("p"), kGroups);
  }
  const Vector y = effects(probe, sets);
  if (!exact) return form_of_masks(std::move(sets), y, *law);

  GroupSums sums(d, law->mean());
  for (Index i = 0; i < count; ++i) {
    const Index group = sums.count(i, y[i]);
    sets.for_each_one(i, [&](Index feature) {
      sums.cross(feature, group) += y[i];
      sums.rows(feature, group) += 1;
    });
  }
  return with_known_matrix(A, std::move(sums));
}

std::vector<Option> mask_options() {
  Option rate = number_option("p", 0.2, "the chance that a feature is in the set", 1e-9, 1);
  rate.replaced_by = {"k", "patch"};
  return {rate,
          count_option("k", "off", "exactly this many features, in place of p"),
          count_option("patch", "off", "one square with this side, in features, in place of p"),
          samples_option(true),
          matrix_option(),
          unquoted(word_option("sampler", {"auto", "sobol", "random"},
                               "auto is sobol for up to 64 features that are not inert")),
          seed_option()};
}

void set_rate(Options& options, const OptionValue& rate) {
  options.set("k", "off");
  options.set("patch", "off");
  options.set("p", rate);
}

}  // namespace

Metric deletion_infidelity_metric() {
  return {.about = {.name = "deletion_infidelity",
                    .summary = "error in predicting the drop when a set of features is removed",
                    .options = mask_options()},
          .work = work_of_draws,
          .run = [](Probe& probe, Options& options) { return run(probe, options, of_deleting); },
          .set_rate = set_rate,
          .targets_are_effects = true};
}

Metric insertion_infidelity_metric() {
  return {.about = {.name = "insertion_infidelity",
                    .summary = "error in predicting the rise when a set is added to the baseline",
                    .options = mask_options()},
          .work = work_of_draws,
          .run = [](Probe& probe, Options& options) { return run(probe, options, of_inserting); },
          .set_rate = set_rate,
          .targets_are_effects = true};
}

}  // namespace incompat::detail

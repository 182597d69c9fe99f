#include "metrics/mask_draws.hpp"

#include "metrics/built_in.hpp"

namespace incompat::detail {
namespace {

/// With more features than this, a jackknife group has too few draws for Sobol's sequence to beat independent ones.
constexpr std::size_t kMaxSobolFeatures = 64;

Planes planes_of(const Probe& probe) {
  const Features& features = probe.features();
  const Geometry geometry(probe.input());
  const Shape& shape = features.shape();
  if (features.kind() == Features::Kind::kTime) return {.height = 1, .width = shape[0]};
  if (features.kind() == Features::Kind::kTimeAndChannels) return {shape[0], 1, shape[1], false};
  require(!geometry.is_volume && (features.kind() == Features::Kind::kEntries || shape.size() == 2),
          "patches need a grid, pixels or entries as the features, on a plane or in time.");
  if (features.kind() != Features::Kind::kEntries) return {.height = shape[0], .width = shape[1]};
  return {geometry.channels, geometry.height, geometry.width, geometry.channels_last};
}

MaskDraws every_set(const Options& options, const MaskLaw& law) {
  const auto [all, weights] = law.enumerate();
  Order possible;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) possible.push_back(i);
  }
  require_rows_fit(options, std::ssize(possible), all.columns());
  return {all.select(possible), {}, weights(possible)};
}

MaskDraws drawn_sets(const Probe& probe, Options& options, const MaskLaw& law, const MaskAction& action) {
  const std::uint64_t stream = probe.stream(fmt::format("{}/{}", action.stream, options.count("seed")));
  BitRows sets(options.count("samples"), probe.features().count());
  for (Index i = 0; i < sets.rows(); ++i) law.draw(Random(stream, i), sets, i);
  const Order active = probe.active(probe.features());
  const bool sobol_applies = options.is("k", "off") && options.is("patch", "off") && active.size() <= kMaxSobolFeatures;
  options.settle("sampler", sobol_applies ? "sobol" : "random");
  if (options.is("sampler", "sobol")) {
    require(sobol_applies, "{}: sampler=sobol needs p, and at most {} features that are not inert. Leave it at auto.",
            options.name(), kMaxSobolFeatures);
    spread_bernoulli(stream, sets, active, options.number("p"), kGroups);
  }
  return {std::move(sets), {}};
}

}  // namespace

std::vector<Option> mask_options() {
  Option rate = number_option("p", 0.2, "the chance that a feature is in the set", 1e-9, 1);
  rate.replaced_by = {"k", "patch"};
  return {rate,
          count_option("k", "off", "exactly this many features, in place of p"),
          count_option("patch", "off", "one square with this side, in features, in place of p"),
          samples_option(true),
          unquoted(word_option("sampler", {"auto", "sobol", "random"},
                               "auto is sobol for up to 64 features that are not inert")),
          seed_option()};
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

MaskDraws draw_masks(Probe& probe, Options& options, const MaskLaw& law, const MaskAction& action) {
  MaskDraws draws = options.is("samples", "all") ? every_set(options, law) : drawn_sets(probe, options, law, action);
  if (action.removes) {
    draws.effects = probe.value() - probe.values(draws.sets.flipped(), probe.features()).array();
  } else {
    draws.effects = probe.values(draws.sets, probe.features()).array() - probe.base_value();
  }
  return draws;
}

}  // namespace incompat::detail

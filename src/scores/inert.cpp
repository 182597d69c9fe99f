#include "scores/inert.hpp"

#include "scores/applicability.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {

Option inert_option() {
  return word_option("inert", {"skip", "count"}, "features that equal the baseline, where most maps are 0");
}

bool skips_inert(const Options& options) { return options.is("inert", "skip"); }

Order compared_features(const Probe& probe, const Options& options) {
  if (!skips_inert(options)) return indices_below(probe.features().count());
  Order active = probe.active(probe.features());
  applies_if(!active.empty(), "the input equals the baseline, so there are no features to compare");
  return active;
}

Order compared_features(const Probe& probe, const Options& options, const Vector& map) {
  Order compared = compared_features(probe, options);
  if (!skips_inert(options) || !probe.abilities().entries || map(compared).isZero(0)) return compared;
  const Vector sizes = probe.features().sum(probe.input().values.cwiseAbs());
  std::erase_if(compared, [&](Index feature) { return sizes[feature] == 0 && map[feature] == 0; });
  return compared;
}

Vector indicator_of(const Order& chosen, Index features) {
  Vector indicator = Vector::Zero(features);
  indicator(chosen).setOnes();
  return indicator;
}

}  // namespace incompat::detail

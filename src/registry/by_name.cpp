// The public calls that look a built-in method, metric or score up by its name.
#include "registry/by_name.hpp"

#include "metrics/sample_options.hpp"

namespace incompat {

Attribution explain(Probe& probe, const std::string& method) { return explain(probe, Registry().method(method)); }

Measured measure(Probe& probe, const std::string& metric, Index samples) {
  return measure(probe, Registry().metric(metric), samples);
}

Score score(Probe& probe, const std::string& name, const Vector& attribution, const std::string& method) {
  return detail::score_named(probe, Registry(), name, attribution, method, detail::kDefaultSamples);
}

Score detail::score_named(Probe& probe, const Registry& registry, const std::string& name, const Vector& attribution,
                          const std::string& method, Index samples) {
  ScoreChoice kind = registry.score(name);
  kind.options = with_draws(kind.options, samples);
  if (method.empty()) return score(probe, kind, {&attribution});
  const MethodChoice explainer = registry.method(method);
  return score(probe, kind, {&attribution, &explainer});
}

}  // namespace incompat

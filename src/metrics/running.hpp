/// What a study needs of metrics and scores, beyond the public calls.
#pragma once

#include "incompat/metrics/registry.hpp"
#include "methods/entries.hpp"

namespace incompat::detail {

/// A metric's form, and its options with nothing left on "auto".
struct SampledMetric {
  SampledForm form;
  Options options;
};

[[nodiscard]] SampledMetric sample_metric(Probe& probe, const MetricChoice& metric, Index samples);

[[nodiscard]] double work_of(const Probe& probe, const MetricChoice& metric, Index samples);
[[nodiscard]] double work_of(const Probe& probe, const ScoreChoice& score, const MethodChoice* method);

[[nodiscard]] std::string notice_of(const Inapplicable& error, const ScoreChoice& score, const Probe& probe);

/// Counts an input's work, and whatever is shared only once.
class WorkLedger {
 public:
  /// Each returns the passes that are new. A metric's key is its name.
  double add(const std::string& key, double work);
  double add(const Probe& probe, const ScoreChoice& score, const MethodChoice* method);

 private:
  std::map<std::string, double> done_;
};

/// The public `score`, with a number of draws for a score whose `samples` are "auto".
[[nodiscard]] Score score_named(Probe& probe, const Registry& registry, const std::string& name,
                                const Vector& attribution, const std::string& method, Index samples);

/// A method with an option named `seed` makes random draws, and so has noise of its own.
[[nodiscard]] inline bool is_random(const MethodChoice& method) { return method.options.has("seed"); }

/// Only such a control means anything on a score of the explainer. One that follows the input is robust by design.
[[nodiscard]] inline bool draws_anew(const MethodChoice& method) {
  return method.entry->is_control && is_random(method);
}

/// The method for its n-th further run. A control that is pure chance would repeat its own draws, and so seem to be
/// perfectly robust.
[[nodiscard]] inline MethodChoice drawn_anew(MethodChoice method, Index run) {
  if (draws_anew(method)) method.options.set("seed", method.options.count("seed") + 1 + run);
  return method;
}

/// Refuses draws that do not fit the features.
[[nodiscard]] std::optional<CorrelationDraws> draws_of(Probe& probe, const ScoreKind& kind, Options& options);

/// The changes in a method's attribution that average_sensitivity measures, one draw in each row.
[[nodiscard]] Rows changes_under_noise(Probe& probe, const Scored& scored);
[[nodiscard]] double work_of_changes(const Probe& probe, const MethodChoice& method);

}  // namespace incompat::detail

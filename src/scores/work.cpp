#include "scores/work.hpp"

#include "metrics/sample_options.hpp"
#include "support/require.hpp"

namespace incompat::detail {

double no_passes(const Probe& /*probe*/, const Options& /*options*/, const MethodChoice* /*method*/) { return 0; }

double pass_per_feature(const Probe& probe, const Options& /*options*/, const MethodChoice* /*method*/) {
  return static_cast<double>(probe.features().count());
}

double pass_per_sample(const Probe& probe, const Options& options, const MethodChoice* /*method*/) {
  return options.is("samples", "auto") ? kDefaultSamples : work_of_draws(probe, options);
}

double pass_per_step(const Probe& probe, const Options& options, const MethodChoice* /*method*/) {
  return std::ceil(static_cast<double>(probe.features().count()) / options.number("step"));
}

std::string key_of_options(const Options& options, const MethodChoice* /*method*/) {
  return fmt::format("{} {}", options.name(), options.settings());
}

double work_of(const Probe& probe, const ScoreChoice& score, const MethodChoice* method) {
  const ScoreKind& kind = *score.entry;
  Options options = score.options;
  try {
    if (kind.work) return kind.work(probe, options, method);
    if (!kind.terms) return 0;
    const RankingTerms terms = kind.terms(probe, options);
    if (terms.gains.size() > 0) return 0;
    return static_cast<double>((terms.weights.array() != 0).count() * terms.passes_per_mask);
  } catch (const Inapplicable&) {
    return 0;
  }
}

double WorkLedger::add(const std::string& key, double work) {
  double& done = done_[key];
  return std::max(0.0, work - std::exchange(done, std::max(done, work)));
}

double WorkLedger::add(const Probe& probe, const ScoreChoice& score, const MethodChoice* method) {
  const double work = work_of(probe, score, method);
  return score.entry->work_key ? add(score.entry->work_key(score.options, method), work) : work;
}

}  // namespace incompat::detail

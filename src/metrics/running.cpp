#include "metrics/running.hpp"

#include "methods/pooling.hpp"
#include "metrics/common.hpp"
#include "metrics/effects.hpp"
#include "probe/rounding.hpp"
#include "scores/ranking.hpp"
#include "support/limits.hpp"

namespace incompat {
namespace detail {
namespace {

Options with_draws(Options options, Index samples) {
  require(samples >= 1 && samples <= limits::kDraws, "{} draws are outside the limits. Use from 1 to {}.", samples,
          limits::kDraws);
  if (options.has("samples")) options.settle("samples", samples);
  return options;
}

Score run_score(Probe& probe, const ScoreKind& kind, Options& options, const Scored& scored) {
  if (kind.run) return kind.run(probe, options, scored);
  if (kind.terms) {
    const std::uint64_t stream = options.has("seed") ? stream_for(probe, options) : probe.stream(options.name());
    return RankedGame(probe, kind, options).score(*scored.attribution, stream);
  }
  const std::optional<CorrelationDraws> draws = draws_of(probe, kind, options);
  if (!draws) return {.reason = "it has no draws"};
  return score_of_correlation(*draws, probe.active(probe.features()), *scored.attribution);
}

Score run_if_it_applies(Probe& probe, const ScoreChoice& kind, Options& options, const Scored& scored) {
  try {
    return run_score(probe, *kind.entry, options, scored);
  } catch (const Inapplicable& error) {
    probe.notice(notice_of(error, kind, probe), Severity::kWarning);
    return {.reason = error.message(probe.options().spelling)};
  }
}

}  // namespace

std::optional<CorrelationDraws> draws_of(Probe& probe, const ScoreKind& kind, Options& options) {
  std::optional<CorrelationDraws> draws = kind.draws ? kind.draws(probe, options) : std::nullopt;
  if (!draws) return draws;
  const Index count = draws->sets.rows();
  const Vector& weights = draws->weights;
  const bool weighs = weights.size() == 0 || (weights.size() == count && weights.minCoeff() >= 0 && weights.sum() > 0);
  require(count > 0 && draws->sets.columns() == probe.features().count() && draws->effects.size() == count && weighs &&
              draws->effects.allFinite() && weights.allFinite(),
          "the draws of {} do not fit. Give sets of the {} features, and a finite effect, and any weight, for each.",
          kind.about.name, probe.features().count());
  return draws;
}

std::string notice_of(const Inapplicable& error, const ScoreChoice& score, const Probe& probe) {
  return fmt::format("{} does not apply: {}.", score.label, error.message(probe.options().spelling));
}

SampledMetric sample_metric(Probe& probe, const MetricChoice& metric, Index samples) {
  require_abilities(metric.entry->about, probe.abilities());
  Options options = with_draws(metric.options, samples);
  if (!metric.entry->targets_are_effects) {
    SampledForm form = metric.entry->run(probe, options);
    return {std::move(form), std::move(options)};
  }
  std::optional<SampledForm> form;
  const double rounding = rounding_during(probe, [&] { form = metric.entry->run(probe, options); });
  return {with_effects_judged(probe, form.value(), rounding), std::move(options)};
}

Score score_named(Probe& probe, const Registry& registry, const std::string& name, const Vector& attribution,
                  const std::string& method, Index samples) {
  ScoreChoice kind = registry.score(name);
  kind.options = with_draws(kind.options, samples);
  if (method.empty()) return score(probe, kind, {&attribution});
  const MethodChoice again = registry.method(method);
  return score(probe, kind, {&attribution, &again});
}

double work_of(const Probe& probe, const MetricChoice& metric, Index samples) {
  return metric.entry->work ? metric.entry->work(probe, with_draws(metric.options, samples)) : 0;
}

double work_of(const Probe& probe, const ScoreChoice& score, const MethodChoice* method) {
  const ScoreKind& kind = *score.entry;
  Options options = score.options;
  try {
    if (kind.work) return kind.work(probe, options, method);
    return kind.terms ? passes_of(kind.terms(probe, options)) : 0;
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

}  // namespace detail

Measured measure(Probe& probe, const std::string& metric, Index samples) {
  return measure(probe, Registry().metric(metric), samples);
}

Measured measure(Probe& probe, const MetricChoice& metric, Index samples) {
  auto [form, options] = detail::sample_metric(probe, metric, samples);
  return {std::move(form), options.settings()};
}

Score score(Probe& probe, const std::string& name, const Vector& attribution, const std::string& method) {
  return detail::score_named(probe, Registry(), name, attribution, method, detail::kUsualSamples);
}

Score score(Probe& probe, const ScoreChoice& kind, const Scored& scored) {
  detail::require_abilities(kind.entry->about, probe.abilities());
  const Vector& given = *scored.attribution;
  const bool fits = given.size() == probe.features().count() && given.allFinite();
  const Vector pooled = fits ? Vector() : detail::pooled(probe, Array::of(given));
  Options options = kind.options;
  Score result =
      detail::run_if_it_applies(probe, kind, options, {fits ? &given : &pooled, scored.method, scored.beside});
  if (result.value && !std::isfinite(*result.value)) {
    result.value.reset();
    result.reason = "it came out as NaN or infinity";
  }
  result.higher_is_better = kind.entry->higher_is_better;
  result.settings = options.settings();
  return result;
}

}  // namespace incompat

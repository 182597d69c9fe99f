#include "metrics/measure.hpp"

#include "methods/abilities.hpp"
#include "metrics/effect_checks.hpp"
#include "metrics/sample_options.hpp"
#include "probe/rounding.hpp"

namespace incompat {
namespace detail {

SampledMetric sample_metric(Probe& probe, const MetricChoice& metric, Index samples) {
  require_abilities(metric.entry->about, probe.abilities());
  Options options = with_draws(metric.options, samples);
  if (!metric.entry->targets_are_effects) {
    SampledForm form = metric.entry->run(probe, options);
    return {std::move(form), std::move(options)};
  }
  std::optional<SampledForm> form;
  const double rounding = rounding_during(probe, [&] { form = metric.entry->run(probe, options); });
  return {with_effects_checked(probe, form.value(), rounding), std::move(options)};
}

double work_of(const Probe& probe, const MetricChoice& metric, Index samples) {
  return metric.entry->work ? metric.entry->work(probe, with_draws(metric.options, samples)) : 0;
}

}  // namespace detail

Measured measure(Probe& probe, const MetricChoice& metric, Index samples) {
  auto [form, options] = detail::sample_metric(probe, metric, samples);
  return {std::move(form), options.settings()};
}

}  // namespace incompat

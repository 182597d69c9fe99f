#include "metrics/measure.hpp"

#include "metrics/built_in.hpp"

namespace incompat {
namespace detail {
namespace {

/// Attaches the targets' rounding error to the form, and marks it as starved if almost no draw had an effect.
SampledForm with_effects_checked(Probe& probe, const SampledForm& form, double rounding) {
  SampledForm result = form.with_rounding(rounding);
  if (form.sample() == nullptr) return result;
  // The jackknife works on groups of draws, so this counts the groups that had an effect.
  const Sample::Facts& facts = form.sample()->facts();
  const Eigen::ArrayXd thresholds = std::pow(smallest_effect(probe, rounding), 2) * facts.group_weights.array();
  const Index moved = (facts.group_squares.array() > thresholds).count();
  return too_few_effects(probe, moved, groups_in(form)) ? result.marked_starved() : result;
}

}  // namespace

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

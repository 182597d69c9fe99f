#include "io/file.hpp"
#include "metrics/metric.hpp"

namespace incompat {
namespace detail {

Metric deletion_infidelity_metric();
Metric insertion_infidelity_metric();
Metric noise_infidelity_metric();
Metric sensitivity_metric();
Metric sparsity_metric();
Metric smoothness_metric();
Metric completeness_metric();
Metric alignment_metric();
Metric shapley_metric();
Metric user_metric();

ScoreKind deletion_auc_score();
ScoreKind insertion_auc_score();
ScoreKind mu_fidelity_score();
ScoreKind infidelity_score();
ScoreKind average_sensitivity_score();
ScoreKind max_sensitivity_score();
ScoreKind gini_sparseness_score();
ScoreKind entropy_score();

const std::vector<Metric>& metrics() {
  static const std::vector<Metric> all{
      deletion_infidelity_metric(),
      insertion_infidelity_metric(),
      noise_infidelity_metric(),
      sensitivity_metric(),
      sparsity_metric(),
      smoothness_metric(),
      completeness_metric(),
      alignment_metric(),
      shapley_metric(),
      user_metric(),
  };
  return all;
}

const std::vector<ScoreKind>& scores() {
  static const std::vector<ScoreKind> all{
      deletion_auc_score(),        insertion_auc_score(),   mu_fidelity_score(),     infidelity_score(),
      average_sensitivity_score(), max_sensitivity_score(), gini_sparseness_score(), entropy_score(),
  };
  return all;
}

namespace {

struct Request {
  const Metric* metric;
  Options options;
};

Request request_for(const std::string& text, Index samples) {
  require(samples >= 1 && samples <= limits::kDraws, "{} draws are outside the limits. Use from 1 to {}.", samples,
          limits::kDraws);
  require(find_entry(scores(), text) == nullptr, "{} is not a quadratic form, so it has no index. Pass it to --scores.",
          name_in(text));
  const bool is_path =
      find_entry(metrics(), text) == nullptr && (extension_of(text) == ".npz" || extension_of(text) == ".json");
  const std::string full = is_path ? "user:file=" + text : text;
  const Metric& metric = entry_for(metrics(), full, "metric");
  Options options(full, metric.about.options);
  if (options.values().contains("samples")) options.settle("samples", samples);
  return {&metric, std::move(options)};
}

}  // namespace

void check_metric(const std::string& metric) { static_cast<void>(request_for(metric, 1)); }

void check_score(const std::string& score) {
  static_cast<void>(Options(score, entry_for(scores(), score, "score").about.options));
}

double work_of_metric(const Probe& probe, const std::string& metric, Index samples) {
  const Request request = request_for(metric, samples);
  return request.metric->work(probe, request.options);
}

double work_of_score(const Probe& probe, const std::string& score, const std::string& method) {
  const ScoreKind& kind = entry_for(scores(), score, "score");
  return kind.work(probe, Options(score, kind.about.options), method);
}

}  // namespace detail

Measured measure(Probe& probe, const std::string& metric, Index samples) {
  auto [entry, options] = detail::request_for(metric, samples);
  SampledForm form = entry->run(probe, options);
  return {std::move(form), options.values()};
}

Score score(Probe& probe, const std::string& name, const Vector& attribution, const std::string& method) {
  const detail::ScoreKind& kind = detail::entry_for(detail::scores(), name, "score");
  detail::Options options(name, kind.about.options);
  const Vector checked = pool(probe, Array::of(attribution));
  Score result = kind.run(probe, options, {&checked, method});
  result.higher_is_better = kind.higher_is_better;
  result.settings = options.values();
  return result;
}

}  // namespace incompat

// The third step: how far each pair of metrics conflicts, and where.
#include <numeric>

#include "study/study.hpp"

namespace incompat::detail {
namespace {

/// Distinct eigenvalues make a band each, and d pictures of d values would swamp a report. Past this many bands, only
/// those with at least an even share of the index keep their picture.
constexpr std::size_t kMostPictured = 64;

MetricResult result_of(const MeasuredMetric& metric) {
  const QuadraticForm& form = metric.form.form();
  return {.name = metric.name,
          .minimum = form.minimum(),
          .minimum_estimate = metric.minimum,
          .rank = form.rank(),
          .score_of_zero = form.c(),
          .gain = form.gain(),
          .draws = metric.form.draws(),
          .sampled_matrix = metric.form.has_sampled_matrix(),
          .settings = metric.settings,
          .optimum = form.optimum()};
}

PairIndices indices_of(const FormSet& forms, const AssessedPair& pair) {
  const Finding& finding = pair.finding;
  return {.first = forms.metrics[pair.first].name,
          .second = forms.metrics[pair.second].name,
          .verdict = finding.verdict,
          .index = finding.plain.index,
          .relative_index = finding.plain.relative_index,
          .pattern_index = finding.plain.pattern_index,
          .gain_kept = finding.plain.gain_kept,
          .estimate = finding.index,
          .relative_estimate = finding.relative_index,
          .pattern_estimate = finding.pattern_index,
          .corrected_gain_kept = finding.gain_kept,
          .underdetermined = finding.underdetermined,
          .level_share = finding.plain.level_share};
}

/// mu / (1 - mu) is how much more the first metric cares, so 2/3 is where it cares twice as much.
BandResult::Dominant dominant_in(const Band& band) {
  if (band.mu_low > 2.0 / 3) return BandResult::Dominant::kFirst;
  return band.mu_high < 1.0 / 3 ? BandResult::Dominant::kSecond : BandResult::Dominant::kNeither;
}

PairResult result_of(const FormSet& forms, const AssessedPair& pair) {
  const Finding& finding = pair.finding;
  PairResult result{indices_of(forms, pair)};
  result.solver = finding.plain.solver;
  result.converged = finding.plain.converged;
  result.modes_converged = finding.plain.modes_converged;
  result.modes = finding.plain.modes;
  result.remainder = finding.plain.remainder;
  result.bands = bands_of(finding);
  result.feature_map = finding.feature_map;
  result.map_from_halves = finding.map_from_halves;
  result.pictures_are_noise = finding.pictures_are_noise;
  result.frontier = finding.frontier;
  return result;
}

}  // namespace

std::vector<BandResult> bands_of(const Finding& finding) {
  const std::vector<double>& corrected = finding.corrected_contributions;
  const double corrected_total = std::accumulate(corrected.begin(), corrected.end(), 0.0);
  const double index = finding.plain.index;
  std::vector<BandResult> bands;
  for (std::size_t i = 0; i < finding.bands.size(); ++i) {
    BandResult& band = bands.emplace_back(BandResult{finding.bands[i]});
    if (index > 0) band.share = band.contribution / index;
    band.corrected_contribution = corrected[i];
    if (corrected_total > 0) band.corrected_share = corrected[i] / corrected_total;
    band.dominant = dominant_in(band);
    if (finding.bands.size() > kMostPictured && band.contribution < index / kMostPictured) band.picture.resize(0);
  }
  return bands;
}

void assess_pairs(FormSet& forms, const Aims& aims) {
  forms.pairs.clear();
  std::vector<MeasuredMetric>& metrics = forms.metrics;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    metrics[i].minimum = estimate_minimum(metrics[i].form);
    for (std::size_t j = i + 1; aims.compare && j < metrics.size(); ++j) {
      const auto assessed = [&] { return assess(metrics[i].form, metrics[j].form, {.negligible = aims.negligible}); };
      forms.pairs.push_back({i, j, concerning(metrics[i].name + " against " + metrics[j].name, assessed)});
    }
  }
}

void compare_metrics(Measurements& measured, const Aims& aims, const Sweep& sweep, InputResult& result) {
  FormSet& forms = measured.forms;
  if (forms.pairs.empty()) assess_pairs(forms, aims);  // narrowing the intervals has done it already
  std::vector<QuadraticForm> all;
  for (const MeasuredMetric& metric : forms.metrics) {
    result.metrics.push_back(result_of(metric));
    all.push_back(metric.form.form());
  }
  for (const AssessedPair& pair : forms.pairs) result.pairs.push_back(result_of(forms, pair));
  if (!forms.pairs.empty()) result.set_index = set_index(all);

  for (std::size_t i = 0; i < measured.swept.size(); ++i) {
    FormSet& swept = measured.swept[i];
    assess_pairs(swept, aims);
    SweepStep& step = result.sweep.emplace_back(SweepStep{sweep.setting, sweep.values[i].text, swept.features});
    for (const AssessedPair& pair : swept.pairs) step.pairs.push_back(indices_of(swept, pair));
  }
}

}  // namespace incompat::detail

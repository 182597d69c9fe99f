// The fourth step: where each attribution stands, on each metric and score and beside each frontier.
#include "analysis/jackknife.hpp"
#include "attribution/interactions.hpp"
#include "study/multiples.hpp"
#include "study/study.hpp"

namespace incompat::detail {
namespace {

/// How far `one` is behind `other`. Both were scored on the same draws, so the errors are paired.
Estimate gap_between(const ScoredMethod& one, const ScoredMethod& other) {
  const double gap = one.value.value_or(0) - other.value.value_or(0);
  const Estimate noise = one.pseudo_values.size() > 1 ? mean_of(one.pseudo_values - other.pseudo_values) : Estimate{};
  return {gap, gap - (noise.value - noise.low), gap + (noise.high - noise.value)};
}

/// `scored` has one for each method, negated where higher is better, so that the least always leads.
Ranking ranking_of(const std::string& name, bool higher_is_better, const std::vector<MeasuredMethod>& methods,
                   const std::vector<ScoredMethod>& scored) {
  std::vector<std::size_t> order;
  for (std::size_t m = 0; m < scored.size(); ++m) {
    if (scored[m].value) order.push_back(m);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t m) { return scored[m].value; });

  Ranking ranking{name, higher_is_better};
  for (const std::size_t m : order) {
    Place place{.name = methods[m].name,
                .score = (higher_is_better ? -1 : 1) * scored[m].value.value_or(0),
                .behind_leader = gap_between(scored[m], scored[order[0]])};
    for (const std::size_t control : order) {
      if (!methods[control].control || methods[m].control) continue;
      const bool clearly_ahead = gap_between(scored[m], scored[control]).high < 0;
      place.no_better_than_control = place.no_better_than_control.value_or(false) || !clearly_ahead;
    }
    ranking.places.push_back(std::move(place));
  }
  return ranking;
}

MethodResult result_of(const MeasuredMethod& method) {
  const Attribution& attribution = method.attribution;
  MethodResult result{.name = method.name,
                      .control = method.control,
                      .given = method.given,
                      .values = attribution.values,
                      .settings = attribution.settings,
                      .diagnostics = attribution.diagnostics};
  const auto centre = [&](Index cell) {
    return std::array{attribution.centres(cell, 0), attribution.centres(cell, 1)};
  };
  for (const auto& [first, second, value] : strongest_interactions(attribution)) {
    result.interactions.push_back({{first, second}, value, centre(first), centre(second)});
  }
  for (const auto& [name, score] : method.scores) {
    result.scores.push_back({.name = name,
                             .value = score.value,
                             .undefined = score.value ? "" : score.reason,
                             .fractions = score.fractions,
                             .curve = score.curve});
  }
  return result;
}

void rank_on_metrics(const Measurements& measured, const BestMultiples& multiples, InputResult& result) {
  const Index count = std::ssize(measured.forms.metrics);
  for (Index i = 0; i < count; ++i) {
    const MeasuredMetric& metric = measured.forms.metrics[i];
    std::vector<ScoredMethod> scored;
    for (std::size_t m = 0; m < measured.methods.size(); ++m) {
      const ScoredMethod& one = scored.emplace_back(multiples.scored(m, Vector::Unit(count, i)));
      result.methods[m].scores.push_back({.name = metric.name,
                                          .is_metric = true,
                                          .value = metric.form.form()(measured.methods[m].attribution.values),
                                          .best = one.value,
                                          .multiple = one.multiple});
    }
    if (metric.ranks_methods) result.rankings.push_back(ranking_of(metric.name, false, measured.methods, scored));
  }
}

void rank_on_scores(const std::vector<MeasuredMethod>& methods, InputResult& result) {
  for (std::size_t s = 0; s < methods[0].scores.size(); ++s) {
    // The direction, the ceiling and the settings are the same for every method.
    const auto& [name, first] = methods[0].scores[s];
    std::vector<ScoredMethod> scored(methods.size());
    for (std::size_t m = 0; m < methods.size(); ++m) {
      const std::optional<double>& value = methods[m].scores[s].score.value;
      if (value) scored[m].value = first.higher_is_better ? -*value : *value;
    }
    result.rankings.push_back(ranking_of(name, first.higher_is_better, methods, scored));
    result.scores.push_back({name, first.higher_is_better, first.ceiling, first.settings});
  }
}

PairScores scores_on(const FormSet& forms, const AssessedPair& pair, const Vector& phi) {
  const auto split = [](double total, double index) { return Regret{total, index, total - index}; };
  const auto score_on = [&](const MeasuredMetric& metric, double& regret, double& corrected) {
    const QuadraticForm& form = metric.form.form();
    const double above = form.regret(phi);
    regret += above;
    corrected += metric.minimum ? form.minimum() + above - metric.minimum->value : above;
    return form.minimum() + above;
  };
  double regret = 0;
  double corrected = 0;
  const double first = score_on(forms.metrics[pair.first], regret, corrected);
  const double second = score_on(forms.metrics[pair.second], regret, corrected);
  const Finding& finding = pair.finding;
  return {first, second, split(regret, finding.plain.index),
          split(corrected, finding.index ? finding.index->value : finding.plain.index)};
}

std::vector<MethodPoint> points_beside(const AssessedPair& pair, const Measurements& measured,
                                       const BestMultiples& multiples) {
  Vector both = Vector::Zero(std::ssize(measured.forms.metrics));
  both[static_cast<Index>(pair.first)] = both[static_cast<Index>(pair.second)] = 1;
  std::vector<MethodPoint> points;
  for (std::size_t m = 0; m < measured.methods.size(); ++m) {
    const Vector& phi = measured.methods[m].attribution.values;
    MethodPoint point{measured.methods[m].name, scores_on(measured.forms, pair, phi), multiples.multiple(m, both)};
    if (point.multiple) point.best = scores_on(measured.forms, pair, *point.multiple * phi);
    points.push_back(std::move(point));
  }
  return points;
}

std::optional<Winner> winner_of(const Measurements& measured, const Aims& aims, const BestMultiples& multiples) {
  Vector weights = weights_for(measured.forms, aims);
  for (Index i = 0; i < weights.size(); ++i) {
    if (!measured.forms.metrics[i].ranks_methods) weights[i] = 0;
  }
  if (aims.weights.empty() || weights.isZero(0)) return std::nullopt;
  std::vector<ScoredMethod> scored;
  for (std::size_t m = 0; m < measured.methods.size(); ++m) scored.push_back(multiples.scored(m, weights));
  const std::vector<Place> places = ranking_of("", false, measured.methods, scored).places;
  if (places.empty()) return std::nullopt;
  return Winner{places[0].name, places.size() == 1 || places[1].behind_leader.low > 0, places};
}

}  // namespace

void rank_methods(const Measurements& measured, const Aims& aims, InputResult& result) {
  if (measured.methods.empty()) return;
  const BestMultiples multiples(measured);
  for (const MeasuredMethod& method : measured.methods) result.methods.push_back(result_of(method));
  rank_on_metrics(measured, multiples, result);
  rank_on_scores(measured.methods, result);
  for (std::size_t p = 0; p < result.pairs.size(); ++p) {
    result.pairs[p].points = points_beside(measured.forms.pairs[p], measured, multiples);
  }
  result.winner = winner_of(measured, aims, multiples);
}

}  // namespace incompat::detail

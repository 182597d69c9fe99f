// The step "rank": where each attribution stands, on each metric and score and beside each frontier.
#include "analysis/jackknife.hpp"
#include "methods/interactions.hpp"
#include "study/multiples.hpp"
#include "study/study.hpp"

namespace incompat::detail {
namespace {

/// Returns a value with the interval that the jackknife's pseudo-values give it.
Estimate with_error(double value, const Vector& pseudo_values) {
  const Estimate noise = pseudo_values.size() > 1 ? mean_of(pseudo_values) : Estimate{};
  return {value, value - (noise.value - noise.low), value + (noise.high - noise.value)};
}

/// Returns how far `one` is behind `other`. Both were scored on the same draws, so the errors are paired.
Estimate gap_between(const ScoredMethod& one, const ScoredMethod& other) {
  const bool are_paired = one.pseudo_values.size() == other.pseudo_values.size();
  return with_error(one.value.value_or(0) - other.value.value_or(0),
                    are_paired ? Vector(one.pseudo_values - other.pseudo_values) : Vector());
}

/// Fills in the places. `scored` has one for each method, negated where higher is better, so that the least always
/// leads. On a score of the explainer, only a control that is drawn anew counts as one.
Ranking ranked(Ranking ranking, const std::vector<MeasuredMethod>& methods, const std::vector<ScoredMethod>& scored,
               bool is_of_explainer = false) {
  std::vector<std::size_t> order;
  std::vector<std::size_t> controls;
  for (std::size_t m = 0; m < scored.size(); ++m) {
    if (!scored[m].value) continue;
    order.push_back(m);
    if (!methods[m].control || (is_of_explainer && !methods[m].is_random)) continue;
    controls.push_back(m);
    ranking.controls.push_back(methods[m].name);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t m) { return scored[m].value; });

  for (const std::size_t m : order) {
    Place place{.name = methods[m].name,
                .score = (ranking.higher_is_better ? -1 : 1) * scored[m].value.value_or(0),
                .behind_leader = gap_between(scored[m], scored[order[0]]),
                .no_signal = scored[m].no_signal};
    const auto is_matched_by = [&](std::size_t control) { return !(gap_between(scored[m], scored[control]).high < 0); };
    if (!methods[m].control && !controls.empty())
      place.no_better_than_control = std::ranges::any_of(controls, is_matched_by);
    ranking.places.push_back(std::move(place));
  }
  return ranking;
}

/// Ranks each method at its best multiple, unless that would make them all tie.
Ranking ranked_on_forms(const std::string& name, const Measurements& measured, const BestMultiples& multiples,
                        const Vector& weights) {
  const bool as_given = multiples.ties_all(weights);
  std::vector<ScoredMethod> scored;
  for (std::size_t m = 0; m < measured.methods.size(); ++m) {
    scored.push_back(as_given ? multiples.as_given(m, weights) : multiples.scored(m, weights));
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0 && measured.methods[m].own_truth_of.contains(measured.forms.metrics[i].name))
        scored.back().value.reset();
    }
  }
  return ranked({.metric = name, .as_given = as_given}, measured.methods, scored);
}

MethodResult result_of(const MeasuredMethod& method) {
  const Attribution& attribution = method.attribution;
  MethodResult result{.name = method.name,
                      .control = method.control,
                      .given = method.given,
                      .values = attribution.values,
                      .settings = attribution.settings,
                      .diagnostics = attribution.diagnostics,
                      .is_random = method.is_random};
  const auto centre = [&](Index cell) {
    return std::array{attribution.centres(cell, 0), attribution.centres(cell, 1)};
  };
  for (const auto& [first, second, value] : strongest_interactions(attribution)) {
    result.interactions.push_back({{first, second}, value, centre(first), centre(second)});
  }
  for (const NamedScore& named : method.scores) {
    const Score& score = named.score;
    const bool is_sampled = score.value && score.pseudo_values.size() > 1;
    result.scores.push_back({.name = named.name,
                             .value = score.value,
                             .undefined = score.value ? "" : score.reason,
                             .fractions = score.fractions,
                             .curve = score.curve,
                             .estimate = is_sampled
                                             ? std::optional(with_error(score.value.value_or(0), score.pseudo_values))
                                             : std::nullopt,
                             .record = score.record});
  }
  return result;
}

void rank_on_metrics(const Measurements& measured, const BestMultiples& multiples, InputResult& result) {
  const Index count = std::ssize(measured.forms.metrics);
  for (Index i = 0; i < count; ++i) {
    const MeasuredMetric& metric = measured.forms.metrics[i];
    for (std::size_t m = 0; m < measured.methods.size(); ++m) {
      const ScoredMethod one = multiples.scored(m, Vector::Unit(count, i));
      result.methods[m].scores.push_back({.name = metric.name,
                                          .is_metric = true,
                                          .value = metric.form.form()(measured.methods[m].attribution.values),
                                          .best = one.value,
                                          .multiple = one.multiple});
    }
    if (metric.ranks_methods)
      result.rankings.push_back(ranked_on_forms(metric.name, measured, multiples, Vector::Unit(count, i)));
  }
}

void rank_on_scores(const std::vector<MeasuredMethod>& methods, InputResult& result) {
  for (std::size_t s = 0; s < methods[0].scores.size(); ++s) {
    // The direction, the ceiling and the settings are the same for every method.
    const NamedScore& named = methods[0].scores[s];
    const Score& first = named.score;
    double passes = 0;
    std::vector<ScoredMethod> scored(methods.size());
    for (std::size_t m = 0; m < methods.size(); ++m) {
      const Score& score = methods[m].scores[s].score;
      passes += methods[m].scores[s].passes / static_cast<double>(methods.size());
      const double sign = first.higher_is_better ? -1 : 1;
      if (score.value && !methods[m].own_truth_of.contains(named.name))
        scored[m] = {.value = sign * *score.value, .pseudo_values = sign * score.pseudo_values};
    }
    result.rankings.push_back(ranked({named.name, first.higher_is_better}, methods, scored, named.is_of_explainer));
    result.scores.push_back({named.name, first.higher_is_better, first.ceiling, first.settings, named.family, passes});
  }
}

PairScores scores_on(const FormSet& forms, const AssessedPair& pair, const Vector& phi) {
  const auto regret_of = [](double total, double index) { return Regret{total, index, total - index}; };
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
  return {first, second, regret_of(regret, finding.plain.index),
          regret_of(corrected, finding.index ? finding.index->value : finding.plain.index)};
}

std::vector<MethodPoint> points_beside(const AssessedPair& pair, const Measurements& measured,
                                       const BestMultiples& multiples) {
  Vector both = Vector::Zero(std::ssize(measured.forms.metrics));
  both[static_cast<Index>(pair.first)] = both[static_cast<Index>(pair.second)] = 1;
  std::vector<MethodPoint> points;
  for (std::size_t m = 0; m < measured.methods.size(); ++m) {
    const Vector& phi = measured.methods[m].attribution.values;
    MethodPoint point{measured.methods[m].name, scores_on(measured.forms, pair, phi), multiples.multiple(m, both)};
    point.no_signal = multiples.has_no_signal(m, both);
    if (point.multiple > 0) point.best = scores_on(measured.forms, pair, point.multiple.value_or(0) * phi);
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
  const std::vector<Place> places = ranked_on_forms("", measured, multiples, weights).places;
  if (places.empty()) return std::nullopt;
  if (places.size() == 1) return Winner{places[0].name, true, places};
  const auto is_noisy = [&](const Place& place) {
    return std::ranges::find(measured.methods, place.name, &MeasuredMethod::name)->is_random;
  };
  const bool noise_left_out = is_noisy(places[0]) || is_noisy(places[1]);
  return Winner{places[0].name, !noise_left_out && places[1].behind_leader.low > 0, places, noise_left_out};
}

/// A score's own truth may be its best attribution, but it has no share to hold against the other methods'.
void drop_shares_of_truths(const MeasuredMethod& method, Tradeoffs& found) {
  const auto is_truth_of = [&](const std::string& score) { return method.own_truth_of.contains(score); };
  const auto is_method = [&](const auto& one) { return one.name == method.name; };
  for (Ceiling& ceiling : found.ceilings) {
    if (is_truth_of(ceiling.score)) std::erase_if(ceiling.shares, is_method);
  }
  const auto drop_gap = [&](Tradeoff& tradeoff) {
    if (std::ranges::any_of(tradeoff.scores, is_truth_of)) std::erase_if(tradeoff.methods, is_method);
  };
  std::ranges::for_each(found.pairs, drop_gap);
  if (found.all) drop_gap(*found.all);
}

}  // namespace

void rank_methods(Measurements& measured, const Aims& aims, InputResult& result) {
  if (measured.methods.empty()) return;
  const BestMultiples multiples(measured);
  for (const MeasuredMethod& method : measured.methods) result.methods.push_back(result_of(method));
  rank_on_metrics(measured, multiples, result);
  rank_on_scores(measured.methods, result);
  for (std::size_t p = 0; p < result.pairs.size(); ++p) {
    result.pairs[p].points = points_beside(measured.forms.pairs[p], measured, multiples);
  }
  for (const MeasuredMethod& method : measured.methods) drop_shares_of_truths(method, measured.tradeoffs);
  result.winner = winner_of(measured, aims, multiples);
}

}  // namespace incompat::detail

#include "study/summariser.hpp"

#include <algorithm>

#include "study/statistics.hpp"

namespace incompat::detail {
namespace {

constexpr std::size_t kMostWarnings = 20;

IndexValue value_of(double plain, const std::optional<Estimate>& estimate) {
  return {estimate ? estimate->value : plain, estimate};
}

/// One pair on one input.
struct Observation {
  const InputRow* input;
  const PairRow* pair;
};

Statistics statistics_of(const std::vector<Observation>& observations, const IndexValue PairRow::* which) {
  std::vector<double> values;
  for (const Observation& one : observations) {
    if (const auto& value = (one.pair->*which).value) values.push_back(*value);
  }
  Statistics result = detail::statistics_of(std::move(values));
  if (observations.size() != 1) return result;
  if (const auto& own = (observations[0].pair->*which).estimate) {
    result.low = own->low;
    result.high = own->high;
  }
  return result;
}

PairSummary summary_of(const PairRow& names, const std::vector<InputRow>& rows) {
  PairSummary summary{names.first, names.second};
  std::vector<Observation> usable;
  std::map<std::optional<Index>, std::vector<Observation>> classes;
  for (const InputRow& row : rows) {
    for (const PairRow& pair : row.pairs) {
      if (pair.first != names.first || pair.second != names.second) continue;
      ++summary.verdicts[pair.verdict];
      if (pair.underdetermined) continue;  // its index says nothing
      usable.push_back({&row, &pair});
      classes[row.target].push_back({&row, &pair});
    }
  }
  summary.index = statistics_of(usable, &PairRow::index);
  summary.relative_index = statistics_of(usable, &PairRow::relative_index);
  summary.pattern_index = statistics_of(usable, &PairRow::pattern_index);
  summary.level_share = statistics_of(usable, &PairRow::level_share);
  for (const auto& [target, members] : classes) {
    summary.by_class.push_back({target, members[0].input->label, statistics_of(members, &PairRow::relative_index)});
  }
  std::erase_if(usable, [](const Observation& one) { return !one.pair->relative_index.value; });
  std::ranges::stable_sort(usable, std::greater{},
                           [](const Observation& one) { return one.pair->relative_index.value; });
  for (std::size_t i = 0; i < std::min(kExtremes, usable.size()); ++i) {
    summary.most_conflict.push_back(usable[i].input->name);
    summary.least_conflict.push_back(usable[usable.size() - 1 - i].input->name);
  }
  return summary;
}

/// What a ranking's scores are divided by. A metric's scale differs from input to input, and the score of an all-zero
/// attribution takes that out. Where b is 0, the ranked quotient has no such scale.
double unit_of(const Ranking& ranking, const InputResult& result) {
  const auto metric = std::ranges::find(result.metrics, ranking.metric, &MetricResult::name);
  const bool has_scale = metric != result.metrics.end() && metric->gain > 0 && metric->score_of_zero > 0;
  return has_scale ? metric->score_of_zero : 1;
}

}  // namespace

void Summariser::add(const InputResult& result) {
  for (const Ranking& ranking : result.rankings) add(ranking, result);
  tradeoffs_.add(result);
  for (const Notice& notice : result.notices) {
    if (notice.severity == Severity::kWarning) add_warning(notice.text, result.name);
  }
  InputRow& row = rows_.emplace_back(InputRow{result.name});
  if (result.subject) {
    row.target = result.subject->target.index;
    row.label = result.subject->target.label;
  }
  for (const PairResult& pair : result.pairs) {
    row.pairs.push_back({pair.first,
                         pair.second,
                         pair.verdict,
                         pair.underdetermined,
                         value_of(pair.index, pair.estimate),
                         {pair.corrected_relative_index(), pair.relative_estimate},
                         {pair.corrected_pattern_index(), pair.pattern_estimate},
                         {pair.verdict == Verdict::kConflict ? pair.level_share : std::nullopt}});
  }
}

void Summariser::add_warning(const std::string& text, const std::string& input) {
  const auto found = std::ranges::find(warnings_, text, &WarningSummary::text);
  if (found != warnings_.end()) {
    ++found->inputs;
  } else if (warnings_.size() < kMostWarnings) {
    warnings_.push_back({text, 1, input});
  }
}

void Summariser::add(const Ranking& ranking, const InputResult& result) {
  auto scores = std::ranges::find(rankings_, ranking.metric, &RankedScores::metric);
  if (scores == rankings_.end()) scores = rankings_.insert(scores, {ranking.metric, ranking.higher_is_better});
  const double unit = unit_of(ranking, result);
  bool leads = true;
  for (const Place& place : ranking.places) {
    if (!std::isfinite(place.score)) continue;
    MethodScores& method = scores->methods[place.name];
    const bool is_new = method.by_input.emplace(rows_.size(), place.score / unit).second;  // a score may be named twice
    if (leads && is_new) ++method.wins;
    method.control = result.method(place.name).control;
    method.is_yardstick = std::ranges::find(ranking.controls, place.name) != ranking.controls.end();
    leads = false;
  }
}

Statistics Summariser::RankedScores::gap_between(const std::string& one, const std::string& other) const {
  const std::map<std::size_t, double>& others = methods.at(other).by_input;
  std::vector<double> gaps;
  for (const auto& [input, score] : methods.at(one).by_input) {
    const auto found = others.find(input);
    if (found != others.end()) gaps.push_back((higher_is_better ? -1 : 1) * (score - found->second));
  }
  return detail::statistics_of(std::move(gaps));
}

std::optional<bool> Summariser::RankedScores::is_no_better_than_control(const std::string& method) const {
  std::optional<bool> matched;
  for (const auto& [name, other] : methods) {
    if (!other.is_yardstick || methods.at(method).control) continue;
    if (const auto high = gap_between(method, name).high) matched = matched.value_or(false) || *high >= 0;
  }
  return matched;
}

std::vector<MethodSummary> Summariser::RankedScores::ranked() const {
  std::vector<MethodSummary> places;
  for (const auto& [name, method] : methods) {
    std::vector<double> values;
    for (const auto& [input, score] : method.by_input) values.push_back(score);
    places.push_back({.name = name,
                      .metric = metric,
                      .higher_is_better = higher_is_better,
                      .score = detail::statistics_of(std::move(values)),
                      .wins = method.wins,
                      .no_better_than_control = is_no_better_than_control(name)});
  }
  std::ranges::stable_sort(places, {}, [&](const MethodSummary& place) {
    return (higher_is_better ? -1 : 1) * place.score.mean.value_or(0);
  });
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i].rank = static_cast<Index>(i) + 1;
    places[i].behind_leader = gap_between(places[i].name, places[0].name);
  }
  return places;
}

Summary Summariser::summary() const {
  Summary result = tradeoffs_.summary();
  result.warnings = warnings_;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const InputRow& row : rows_) {
    for (const PairRow& pair : row.pairs) {
      if (seen.emplace(pair.first, pair.second).second) result.pairs.push_back(summary_of(pair, rows_));
    }
  }
  for (const RankedScores& scores : rankings_) std::ranges::move(scores.ranked(), std::back_inserter(result.methods));
  return result;
}

}  // namespace incompat::detail

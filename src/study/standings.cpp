#include "study/standings.hpp"

#include <algorithm>

#include "study/outputs_read.hpp"
#include "study/statistics.hpp"

namespace incompat::detail {
namespace {

/// A lead under this share of the score is rounding, however steady it is.
constexpr double kLeastLead = 1e-6;

/// Returns the divisor of a ranking's scores. A metric's scale differs from input to input, and the score of an
/// all-zero attribution takes that out. Where b is 0, the ranked quotient has no such scale.
double unit_of(const Ranking& ranking, const InputResult& result) {
  const auto metric = std::ranges::find(result.metrics, ranking.metric, &MetricResult::name);
  const bool has_scale = metric != result.metrics.end() && metric->gain > 0 && metric->score_of_zero > 0;
  return has_scale ? metric->score_of_zero : 1;
}

/// Returns the lead that a random model's noise could give a method that averages it out better than its rivals do. It
/// is the noise's share of the scores' scale, which for a metric is at least the score of an all-zero attribution.
double lead_by_noise_in(const Ranking& ranking, const InputResult& result, double unit) {
  if (result.model_noise == 0) return 0;
  double scale = unit == 1 ? 0 : unit;
  for (const Place& place : ranking.places) {
    if (std::isfinite(place.score)) scale = std::max(scale, std::abs(place.score));
  }
  return result.model_noise * scale / unit;
}

}  // namespace

std::size_t Standings::position_of(const std::string& metric) {
  const auto found = std::ranges::find(rankings_, metric, &RankedScores::metric);
  if (found != rankings_.end()) return found - rankings_.begin();
  rankings_.push_back({metric});
  return rankings_.size() - 1;
}

void Standings::add(const InputResult& result) {
  for (const MethodResult& method : result.methods) {
    if (std::ranges::find(methods_, method.name) == methods_.end()) methods_.push_back(method.name);
  }
  for (const Ranking& ranking : result.rankings) add(ranking, result);
  for (const ScoreResult& score : result.scores) add(score, result);
  for (const Ceiling& ceiling : result.ceilings) {
    std::optional<bool>& has_room = rankings_[position_of(ceiling.score)].has_room;
    has_room = has_room.value_or(false) || (ceiling.has_signal && ceiling.has_room);
    if (!ceiling.has_signal || ceiling.on_others.empty()) continue;
    Range range{inputs_, ceiling.floor, ceiling.best};
    for (const auto& [other, value] : ceiling.on_others) range.on_others.emplace_back(position_of(other), value);
    rankings_[position_of(ceiling.score)].ranges.push_back(std::move(range));
  }
  ++inputs_;
}

void Standings::add(const Ranking& ranking, const InputResult& result) {
  RankedScores& scores = rankings_[position_of(ranking.metric)];
  scores.higher_is_better = ranking.higher_is_better;
  const double unit = unit_of(ranking, result);
  scores.lead_by_noise += lead_by_noise_in(ranking, result, unit);
  bool leads = true;
  for (const Place& place : ranking.places) {
    if (!std::isfinite(place.score)) continue;
    MethodScores& method = scores.methods[place.name];
    const bool is_new = method.by_input.emplace(inputs_, place.score / unit).second;  // a score may be named twice
    if (leads && is_new) ++method.wins;
    method.control = result.method(place.name).control;
    method.is_yardstick = std::ranges::find(ranking.controls, place.name) != ranking.controls.end();
    leads = false;
  }
}

void Standings::add(const ScoreResult& score, const InputResult& result) {
  auto known = std::ranges::find(scores_, score.name, &ScoreSummary::name);
  if (known == scores_.end()) known = scores_.insert(known, {score.name, score.higher_is_better, score.family});
  known->passes += score.passes;
  if (known->output.empty() && result.subject) known->output = output_read_by(score, result.subject->target);
  for (const MethodResult& method : result.methods) {
    const MethodScore& found = method.score(score.name);
    if (known->undefined.empty())
      known->undefined = found.record ? "it needs more inputs, all with the same features" : found.undefined;
    if (!found.record || !result.subject) continue;
    MethodScores& kept = rankings_[position_of(score.name)].methods[method.name];
    if (!kept.records.empty() && kept.records.back().position == inputs_) continue;
    kept.records.push_back({inputs_, result.subject->target.predicted, *found.record});
    kept.control = kept.is_yardstick = method.control;
  }
}

void Standings::RankedScores::reduce_records() {
  std::map<std::size_t, MethodScores*> leaders;
  for (auto& [name, method] : methods) {
    if (method.records.empty()) continue;
    method.by_input = reduced(method.records);
    for (const auto& [input, value] : method.by_input) {
      MethodScores*& leader = leaders[input];
      if (leader == nullptr || direction() * (value - leader->by_input.at(input)) > 0) leader = &method;
    }
  }
  for (const auto& [input, leader] : leaders) ++leader->wins;
}

bool Standings::RankedScores::leads_clearly(const std::string& method) const {
  const MethodScores& own = methods.at(method);
  double size = 0;
  for (const auto& [input, value] : own.by_input) size += std::abs(value) / static_cast<double>(own.by_input.size());
  const double by_noise = lead_by_noise / static_cast<double>(std::max<std::size_t>(1, own.by_input.size()));
  bool has_rival = false;
  for (const auto& [name, other] : methods) {
    if (name == method || other.by_input.empty() || (other.control && !other.is_yardstick)) continue;
    if (!(gap_between(name, method).low > kLeastLead * size + by_noise)) return false;
    has_rival = true;
  }
  return has_rival && !own.control;
}

Statistics Standings::RankedScores::gap_between(const std::string& one, const std::string& other) const {
  const std::map<std::size_t, double>& others = methods.at(other).by_input;
  std::vector<double> gaps;
  for (const auto& [input, score] : methods.at(one).by_input) {
    const auto found = others.find(input);
    if (found != others.end()) gaps.push_back(-direction() * (score - found->second));
  }
  return detail::statistics_of(std::move(gaps));
}

std::optional<bool> Standings::RankedScores::is_no_better_than_control(const std::string& method) const {
  std::optional<bool> matched;
  for (const auto& [name, other] : methods) {
    if (!other.is_yardstick || methods.at(method).control) continue;
    if (const auto high = gap_between(method, name).high) matched = matched.value_or(false) || *high >= 0;
  }
  return matched;
}

std::vector<MethodSummary> Standings::RankedScores::ranked() const {
  std::vector<MethodSummary> places;
  for (const auto& [name, method] : methods) {
    if (method.by_input.empty()) continue;
    std::vector<double> values;
    for (const auto& [input, score] : method.by_input) values.push_back(score);
    places.push_back({.name = name,
                      .metric = metric,
                      .higher_is_better = higher_is_better,
                      .score = detail::statistics_of(std::move(values)),
                      .wins = method.wins,
                      .no_better_than_control = is_no_better_than_control(name),
                      .leads_clearly = leads_clearly(name)});
  }
  std::ranges::stable_sort(places, {},
                           [&](const MethodSummary& place) { return -direction() * place.score.mean.value_or(0); });
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i].rank = static_cast<Index>(i) + 1;
    places[i].behind_leader = gap_between(places[i].name, places[0].name);
  }
  return places;
}

ScoreTable Standings::table_of(const RankedScores& score, const std::vector<const RankedScores*>& all) const {
  const auto inputs = static_cast<Index>(inputs_);
  ScoreTable table{.name = score.metric, .of_methods = Matrix::Constant(inputs, std::ssize(methods_), NAN)};
  for (Index m = 0; m < table.of_methods.cols(); ++m) {
    if (!score.methods.contains(methods_[m])) continue;
    for (const auto& [input, value] : score.methods.at(methods_[m]).by_input)
      table.of_methods(static_cast<Index>(input), m) = score.direction() * value;
  }
  table.has_room = score.has_room;
  if (score.ranges.empty()) return table;

  Vector floors = table.ranges = Vector::Zero(inputs);
  for (const Range& range : score.ranges) {
    floors[static_cast<Index>(range.input)] = range.floor;
    table.ranges[static_cast<Index>(range.input)] = score.direction() * (range.best - range.floor);
  }
  table.at_bests = Matrix::Zero(inputs, std::ssize(all));
  for (Index tuned = 0; tuned < table.at_bests.cols(); ++tuned) {
    for (const Range& range : all[tuned]->ranges) {
      const auto input = static_cast<Index>(range.input);
      for (const auto& [other, value] : range.on_others) {
        if (rankings_[other].metric != score.metric || table.ranges[input] == 0) continue;
        table.at_bests(input, tuned) = score.direction() * (value - floors[input]);
      }
    }
  }
  return table;
}

void Standings::summarise(Summary& summary) const {
  std::vector<RankedScores> rankings = rankings_;
  for (RankedScores& scores : rankings) {
    scores.reduce_records();
    std::ranges::move(scores.ranked(), std::back_inserter(summary.methods));
  }
  summary.scores = scores_;
  summary.method_names = methods_;
  std::vector<const RankedScores*> of_scores;
  for (ScoreSummary& score : summary.scores) {
    score.passes /= static_cast<double>(inputs_);
    if (std::ranges::find(summary.methods, score.name, &MethodSummary::metric) != summary.methods.end())
      score.undefined.clear();
    of_scores.push_back(&*std::ranges::find(rankings, score.name, &RankedScores::metric));
  }
  std::vector<ScoreTable> tables;
  for (std::size_t i = 0; i < of_scores.size(); ++i)
    tables.emplace_back(table_of(*of_scores[i], of_scores)).passes = summary.scores[i].passes;
  summary.least_set = least_set_of(std::move(tables));
}

}  // namespace incompat::detail

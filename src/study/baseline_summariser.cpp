#include "study/baseline_summariser.hpp"

#include <algorithm>

#include "study/statistics.hpp"

namespace incompat::detail {
namespace {

/// One score of one attribution, under the two baselines.
struct UnderBoth {
  std::string name;
  double own;
  double other;
};

std::optional<UnderBoth> under_both(const Rescored& attribution, const std::string& score) {
  const auto own = std::ranges::find(attribution.scores, score, &NamedValue::name);
  const auto other = std::ranges::find(attribution.other_scores, score, &NamedValue::name);
  if (own == attribution.scores.end() || other == attribution.other_scores.end()) return std::nullopt;
  if (!std::isfinite(own->value) || !std::isfinite(other->value)) return std::nullopt;
  return UnderBoth{attribution.name, own->value, other->value};
}

bool names_a_method(const InputResult& result, const std::string& name) {
  return std::ranges::count(result.methods, name, &MethodResult::name) > 0;
}

/// The scores that each best of the input was sought for, by its name.
std::map<std::string, std::vector<std::string>> scores_of_bests(const InputResult& result) {
  std::map<std::string, std::vector<std::string>> scores;
  for (const Ceiling& ceiling : result.ceilings) scores[name_of_best({ceiling.score})] = {ceiling.score};
  for (const Tradeoff& pair : result.tradeoffs) scores[name_of_best(pair.scores)] = pair.scores;
  if (const auto& all = result.all_scores) scores[name_of_best(all->scores)] = all->scores;
  return scores;
}

/// The method that does best on a score under the other baseline.
std::optional<UnderBoth> rival_on(const std::string& score, double direction, const OtherBaseline& other,
                                  const InputResult& result) {
  std::optional<UnderBoth> rival;
  for (const Rescored& attribution : other.attributions) {
    const auto found = names_a_method(result, attribution.name) ? under_both(attribution, score) : std::nullopt;
    if (found && (!rival || direction * (found->other - rival->other) > 0)) rival = found;
  }
  return rival;
}

}  // namespace

BaselineSummariser::Values& BaselineSummariser::values_for(Values names) {
  const auto [place, is_new] = positions_.try_emplace({names.name, names.score, names.baseline}, values_.size());
  if (is_new) values_.push_back(std::move(names));
  return values_[place->second];
}

void BaselineSummariser::add(const InputResult& result) {
  if (!result.other_baseline) return;
  const OtherBaseline& other = *result.other_baseline;
  auto sought_for = scores_of_bests(result);
  for (const Rescored& attribution : other.attributions) {
    const bool is_method = names_a_method(result, attribution.name);
    for (const Ceiling& ceiling : result.ceilings) {
      const std::optional<UnderBoth> found = under_both(attribution, ceiling.score);
      if (!found) continue;
      const double direction = ceiling.higher_is_better ? 1 : -1;
      const bool is_compared = !is_method && std::ranges::count(sought_for[attribution.name], ceiling.score) > 0;
      const auto rival = is_compared ? rival_on(ceiling.score, direction, other, result) : std::nullopt;
      // Without a rival, this input would be in the joint best's mean and not in the one beside it.
      if (is_compared && !rival && !result.methods.empty()) continue;
      Values& values = values_for({attribution.name, ceiling.score, other.baseline, is_method});
      values.own.push_back(found->own);
      values.other.push_back(found->other);
      if (!rival) continue;
      values.rival.push_back(rival->other);
      values.rival_names.insert(rival->name);
      values.own_lead.push_back(direction * (found->own - rival->own));
      values.other_lead.push_back(direction * (found->other - rival->other));
    }
  }
}

std::vector<RescoredSummary> BaselineSummariser::summary() const {
  std::vector<RescoredSummary> summary;
  for (const bool of_methods : {false, true}) {
    for (const Values& values : values_) {
      if (values.is_method != of_methods) continue;
      summary.push_back({.name = values.name,
                         .score = values.score,
                         .other_baseline = values.baseline,
                         .own = statistics_of(values.own),
                         .other = statistics_of(values.other),
                         .rival = statistics_of(values.rival),
                         .rival_name = values.rival_names.size() == 1 ? *values.rival_names.begin() : "",
                         .own_lead = statistics_of(values.own_lead),
                         .other_lead = statistics_of(values.other_lead)});
    }
  }
  return summary;
}

}  // namespace incompat::detail

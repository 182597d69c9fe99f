// Puts the findings together, and makes those on the methods and on the least set of scores.
#include "render/findings.hpp"

#include "render/numbers.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

using Names = std::vector<std::string>;

/// A sentence counts the scores where it would have to name more than this.
constexpr std::size_t kMostScoresNamed = 4;

constexpr const char* kHeadlineOfScores = "Scores of the attributions";
constexpr const char* kNotAboveControl = "not clearly better than a control";

/// Names under keys, which keep the order in which they first came.
struct NameGroups {
  std::vector<std::pair<std::string, Names>> groups;

  void add(const std::string& key, const std::string& name) {
    auto group = std::ranges::find(groups, key, &std::pair<std::string, Names>::first);
    if (group == groups.end()) group = groups.insert(group, {key, {}});
    group->second.push_back(name);
  }
};

std::string scores_named(const Names& scores) {
  if (scores.size() > kMostScoresNamed) return fmt::format("{} scores", scores.size());
  if (scores.size() == 1) return scores[0];
  return fmt::format("{} and {}", fmt::join(scores.begin(), scores.end() - 1, ", "), scores.back());
}

std::string ordinal(Index place) {
  constexpr std::array kEndings{"th", "st", "nd", "rd"};
  return std::to_string(place) + kEndings.at(place % 10 > 3 || place % 100 / 10 == 1 ? 0 : place % 10);
}

/// The most inputs on which any method has a value of this score. A mean over fewer cannot be compared with the rest.
Index most_values_of(const std::string& score, const std::vector<MethodSummary>& places) {
  Index most = 0;
  for (const MethodSummary& place : places) most = std::max(most, place.metric == score ? place.score.count : 0);
  return most;
}

/// Says where a method stands: its places among the methods, how it compares with the controls, and its share.
/// `places` are in the order of each score's ranking.
std::string standing_of(const std::string& method, const std::vector<MethodSummary>& places,
                        const std::set<std::string>& controls, const TradeoffStatement* lead) {
  std::map<std::pair<Index, Index>, Names> by_rank;
  NameGroups others;
  std::size_t scores_with_value = 0;
  for (const MethodSummary& own : places) {
    if (own.name != method) continue;
    ++scores_with_value;
    if (own.score.count < most_values_of(own.metric, places)) {
      others.add("lacks values on some inputs, and so has no rank, on", own.metric);
      continue;
    }
    Index ahead = 0;
    Index count = 0;
    for (const MethodSummary& rival : places) {
      if (rival.metric != own.metric || rival.score.count < own.score.count || controls.contains(rival.name)) continue;
      ++count;
      if (&rival < &own && rival.score.mean != own.score.mean) ++ahead;
    }
    if (count > 1) by_rank[{ahead + 1, count}].push_back(own.metric);
    if (own.no_better_than_control == true) others.add(fmt::format("is {} on", kNotAboveControl), own.metric);
    if (own.no_better_than_control == false) others.add("is better than the controls on", own.metric);
  }
  Names ranks;
  for (const auto& [rank, scores] : by_rank)
    ranks.push_back(fmt::format("{} of {} on {}", ordinal(rank.first), rank.second, scores_named(scores)));
  Names claims;
  if (!ranks.empty()) claims.push_back(fmt::format("ranks {}", fmt::join(ranks, "; ")));
  for (const auto& [claim, scores] : others.groups) {
    const bool are_all = scores.size() > 1 && scores.size() == scores_with_value;
    claims.push_back(claim + " " + (are_all ? "every score" : scores_named(scores)));
  }
  for (std::size_t i = 0; lead != nullptr && i < lead->gaps.size(); ++i) {
    const GapSummary& gap = lead->gaps[i];
    if (gap.name != method || gap.own.count < lead->gaps[0].own.count) continue;
    claims.push_back(fmt::format("has a mean share of {} on {}, where chance has 0 and the best 1",
                                 two_decimals(1 - gap.unavoidable.mean.value_or(0) - gap.own.mean.value_or(0)),
                                 lead->title));
  }
  return claims.empty() ? "" : fmt::format("Your method, {}, {}.", method, fmt::join(claims, ". It "));
}

void add_standings(const std::vector<MethodSummary>& places, const std::vector<MethodResult>& methods,
                   const FindingContext& context, Findings& findings) {
  std::set<std::string> controls;
  for (const MethodResult& method : methods) {
    if (method.control) controls.insert(method.name);
  }
  for (const MethodResult& method : methods) {
    const bool is_users = method.given || context.users_methods.contains(method.name.substr(0, method.name.find(':')));
    if (!is_users || method.control) continue;
    std::string standing = standing_of(method.name, places, controls, lead_of(findings));
    if (!standing.empty()) findings.own_methods.push_back(std::move(standing));
  }
  if (std::ranges::any_of(places, [](const MethodSummary& place) { return place.no_better_than_control == true; }))
    findings.method_notes.push_back(fmt::format("† marks a method that is {}.", kNotAboveControl));
}

std::string sentence_on(const Winner& winner) {
  std::string_view lead = winner.clear ? "is best" : "is best, but within the error of the next";
  if (winner.noise_left_out) lead = "leads. The error leaves out the methods' own noise, so there is no clear winner";
  return fmt::format("With your weights, {} {}.", winner.name, lead);
}

/// Gives one sentence to all the scores that the same methods lack for the same reason.
void note_missing_values(const InputResult& result, Names& notes) {
  std::map<std::pair<std::string, std::string>, Names> lacking;
  for (const MethodResult& method : result.methods) {
    for (const MethodScore& score : method.scores) {
      if (!(score.is_metric ? score.best : score.value)) lacking[{score.name, score.undefined}].push_back(method.name);
    }
  }
  NameGroups scores;
  for (const auto& [key, methods] : lacking)
    scores.add(fmt::format("undefined for {}: {}", fmt::join(methods, ", "), key.second), key.first);
  for (const auto& [reason, names] : scores.groups)
    notes.push_back(fmt::format("{} {} {}.", fmt::join(names, ", "), names.size() == 1 ? "is" : "are", reason));
}

/// A method that has a value and no place is what the score or metric measures against.
void note_own_truths(const InputResult& result, Names& notes) {
  NameGroups unranked;
  for (const Ranking& ranking : result.rankings) {
    for (const MethodResult& method : result.methods) {
      const auto score = std::ranges::find(method.scores, ranking.metric, &MethodScore::name);
      const bool has_value = score != method.scores.end() && (score->is_metric ? score->best : score->value);
      if (has_value && std::ranges::count(ranking.places, method.name, &Place::name) == 0)
        unranked.add(method.name, ranking.metric);
    }
  }
  for (const auto& [method, scores] : unranked.groups) {
    notes.push_back(fmt::format("{} is not ranked on {}, since its own map stands for the truth there.", method,
                                scores_named(scores)));
  }
}

void add_method_notes(const InputResult& result, Names& notes) {
  if (result.winner) notes.push_back(sentence_on(*result.winner));
  note_missing_values(result, notes);
  note_own_truths(result, notes);
  Names random;
  for (const MethodResult& method : result.methods) {
    if (method.is_random && !method.control) random.push_back(method.name);
  }
  if (!random.empty()) {
    notes.push_back(
        fmt::format("A small lead may not repeat with another seed, since no interval covers the random "
                    "draws of {}.",
                    fmt::join(random, ", ")));
  }
  for (const Ranking& ranking : result.rankings) {
    if (ranking.as_given)
      notes.push_back(fmt::format("On {} the methods are ranked as given, since every best multiple would meet it.",
                                  ranking.metric));
  }
  for (const ScoreResult& score : result.scores) {
    if (score.ceiling)
      notes.push_back(
          fmt::format("No attribution exceeds {} on these draws of {}.", four_digits(*score.ceiling), score.name));
  }
}

void add_method_notes(const Summary& summary, Names& notes) {
  for (const ScoreSummary& score : summary.scores) {
    if (!score.undefined.empty()) notes.push_back(fmt::format("{} has no value: {}.", score.name, score.undefined));
  }
  NameGroups lacking;
  for (const MethodSummary& place : summary.methods) {
    if (const Index most = most_values_of(place.metric, summary.methods); place.score.count < most)
      lacking.add(fmt::format("{} has values on only {} of {}", place.name, counted(place.score.count, "input"), most),
                  place.metric);
  }
  for (const auto& [count, scores] : lacking.groups)
    notes.push_back(fmt::format("For {}, {}, so its mean cannot be compared.", scores_named(scores), count));
}

void add_subject(const InputResult& result, Findings& findings) {
  if (!result.subject) {
    findings.subject = fmt::format("{} on {}", counted(std::ssize(result.metrics), "form"), result.setting);
    return;
  }
  const Target& target = result.subject->target;
  const std::string_view kind = target.output == "value" ? "output" : "class";
  findings.subject = fmt::format("{}: {} {}", result.name, target.box.empty() ? kind : "detection", target.index);
  if (!target.label.empty()) findings.subject += fmt::format(" ({})", target.label);
  if (target.probability) findings.subject += ", probability " + two_decimals(*target.probability);
  const Index inert = result.subject->inert_features;
  findings.setting =
      fmt::format("{}{}; {} forward passes", result.setting,
                  inert > 0 ? fmt::format("; {} features equal the baseline", inert) : "", result.forward_passes);
}

std::string names_in(const std::vector<Cover>& set) {
  Names names;
  for (const Cover& cover : set) names.push_back(cover.score);
  return fmt::format("{}", fmt::join(names, ", "));
}

Names notices_of(Severity severity, const InputResult& result) {
  Names lines;
  for (const Notice& notice : result.notices) {
    if (notice.severity == severity) lines.push_back(notice.line());
  }
  return lines;
}

}  // namespace

std::string sentence_for(const LeastSet& set) {
  if (set.methods == 0) return "There is no least set, since no method was scored.";
  if (set.methods < kLeastMethodsForSet || set.inputs < kLeastInputsForSet) {
    return fmt::format(
        "There is no least set: it needs at least {} methods and {} inputs, and the report has {} and {}.",
        kLeastMethodsForSet, kLeastInputsForSet, set.methods, set.inputs);
  }
  if (set.scores.empty()) {
    return fmt::format("There is no least set: no score has values for {} methods on {} inputs.", kLeastMethodsForSet,
                       kLeastInputsForSet);
  }
  std::set<std::string> all{set.scores[0].score};
  for (const Redundancy& found : set.evidence) all.insert(found.score);
  std::string text =
      set.scores.size() == all.size()
          ? fmt::format("No score is shown to make another redundant, so report all {}.", all.size())
          : fmt::format("Report {} of the {} scores: {}.", set.scores.size(), all.size(), names_in(set.scores));
  if (set.by_agreement.size() < set.scores.size()) {
    text += fmt::format(" To order these {} methods alone, {} would do: {}.", set.methods, set.by_agreement.size(),
                        names_in(set.by_agreement));
  }
  if (!set.without_best.empty())
    text += fmt::format(" Judged on agreement alone, having no best: {}.", fmt::join(set.without_best, ", "));
  if (!set.left_out.empty()) text += fmt::format(" Left out, with too few values: {}.", fmt::join(set.left_out, ", "));
  return text;
}

std::string text_of(const WarningSummary& warning) {
  const std::string others = warning.inputs > 1 ? fmt::format(" and {} more", warning.inputs - 1) : "";
  return fmt::format("On {}{}: {}", warning.first_input, others, warning.text);
}

Findings findings_of(const InputResult& result, const FindingContext& context) {
  Findings findings{.headline = kHeadlineOfScores,
                    .warnings = notices_of(Severity::kWarning, result),
                    .notes = notices_of(Severity::kNote, result)};
  add_subject(result, findings);
  add_pairs(result, findings);
  add_tradeoffs(result, context.negligible, findings);
  std::vector<MethodSummary> places;
  for (const Ranking& ranking : result.rankings) {
    Names& leaders = findings.leaders.emplace_back();
    for (const Place& place : ranking.places) {
      if (!place.no_signal && place.behind_leader.low <= 0) leaders.push_back(place.name);
      places.push_back({.name = place.name,
                        .metric = ranking.metric,
                        .score = {.count = 1, .mean = place.score},
                        .no_better_than_control = place.no_better_than_control});
    }
  }
  add_standings(places, result.methods, context, findings);
  add_method_notes(result, findings.method_notes);
  return findings;
}

Findings findings_of(Index inputs, const Summary& summary, const InputResult& first, const FindingContext& context) {
  Findings findings{.headline = kHeadlineOfScores,
                    .subject = counted(inputs, "input"),
                    .setting = "The first has " + first.setting,
                    .notes = notices_of(Severity::kNote, first)};
  for (const WarningSummary& warning : summary.warnings) findings.warnings.push_back(text_of(warning));
  add_pairs(summary, inputs, findings);
  add_tradeoffs(summary, context.negligible, findings);
  add_standings(summary.methods, first.methods, context, findings);
  add_method_notes(summary, findings.method_notes);
  note_own_truths(first, findings.method_notes);
  return findings;
}

}  // namespace incompat::detail

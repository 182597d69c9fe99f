// The findings on the trade-offs between scores. Only a gap that is exact or estimated is called unavoidable.
#include "render/findings.hpp"
#include "render/numbers.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// A joint share from here upward prints as 1.00.
constexpr double kFullShare = 0.995;

/// Of more than `kMostPairsShown` pairs, the first screen has only `kPairsShownOfMany`.
constexpr std::size_t kMostPairsShown = 15;
constexpr std::size_t kPairsShownOfMany = 6;

/// One input's trade-off as that of a data set with one input, so that both are judged by the same code.
TradeoffSummary as_summary(const Tradeoff& tradeoff, const InputResult& result) {
  const auto once = [](double value, const std::optional<Estimate>& error) {
    Statistics statistics{.count = 1, .mean = value};
    if (error) statistics.low = value - (error->value - error->low);
    if (error) statistics.high = value + (error->high - error->value);
    return statistics;
  };
  TradeoffSummary summary{.scores = tradeoff.scores,
                          .verdicts = {{tradeoff.verdict, 1}},
                          .frontier = tradeoff.frontier,
                          .without_room = tradeoff.without_room};
  if (!tradeoff.joint_share) return summary;
  const std::optional<Estimate>& error = tradeoff.estimate;
  summary.joint_share = once(*tradeoff.joint_share, error);
  if (tradeoff.certainty) summary.certainties[*tradeoff.certainty] = 1;
  const auto mirrored = error ? std::optional(Estimate{-error->value, -error->high, -error->low}) : std::nullopt;
  for (const MethodGap& gap : tradeoff.methods) {
    GapSummary& kept = summary.methods.emplace_back(GapSummary{
        gap.name, result.method(gap.name).control, {}, once(gap.own, error), once(gap.unavoidable, mirrored)});
    if (kept.own.low) kept.own.low = std::max(0.0, *kept.own.low);
  }
  return summary;
}

/// The inputs that the shares are over, where that is not all.
std::string scope_of(const TradeoffSummary& tradeoff) {
  Index inputs = 0;
  for (const auto& [verdict, count] : tradeoff.verdicts) inputs += count;
  if (tradeoff.joint_share.count == 0 || tradeoff.joint_share.count == inputs) return "";
  return fmt::format(" over the {} of {} inputs with a joint best", tradeoff.joint_share.count, inputs);
}

std::vector<std::string> verdict_counts(const TradeoffSummary& tradeoff) {
  std::vector<std::pair<Outcome, Index>> counts(tradeoff.verdicts.begin(), tradeoff.verdicts.end());
  std::ranges::stable_sort(counts, std::greater{}, &std::pair<Outcome, Index>::second);
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} on {}", to_string(verdict), count));
  return parts;
}

std::string left_out_of(const std::vector<std::string>& without_room) {
  return without_room.empty() ? "" : fmt::format(" Left out, having no room: {}.", scores_named(without_room));
}

/// A method that lacks a value on some inputs has a mean over other inputs than its rivals, so it cannot be compared.
bool lacks_values(const GapSummary& gap, const TradeoffSummary& tradeoff) {
  return gap.own.count != tradeoff.joint_share.count;
}

/// The method with the smallest own gap, or null. Controls are left out, since the reader asks how the methods do.
const GapSummary* best_method_on(const TradeoffSummary& tradeoff) {
  const GapSummary* best = nullptr;
  for (const GapSummary& gap : tradeoff.methods) {
    if (!gap.control && !lacks_values(gap, tradeoff) && (best == nullptr || gap.own.mean < best->own.mean)) best = &gap;
  }
  return best;
}

/// The end of a trade-off's sentence, as in "joint share found is 0.90, and the best method, hsic, reaches 0.58".
std::string shares_reached(const TradeoffSummary& tradeoff, const std::string& joint_share) {
  std::string text = fmt::format("joint share {}is {}{}", was_searched(tradeoff.certainties) ? "found " : "",
                                 joint_share, scope_of(tradeoff));
  const GapSummary* best = best_method_on(tradeoff);
  if (best == nullptr) return text;
  return fmt::format("{}, and the best method, {}, reaches {}", text, best->name,
                     two_decimals(tradeoff.joint_share.mean.value_or(0) - best->own.mean.value_or(0)));
}

std::string scores_without_signal(const Tradeoff& tradeoff, const InputResult& result) {
  std::vector<std::string> names = tradeoff.scores;
  std::erase_if(names, [&](const std::string& name) { return result.ceiling(name).has_signal; });
  return fmt::format("{}", fmt::join(names, " or "));
}

std::string verdict_in_words(const Tradeoff& tradeoff) {
  const std::string_view which = tradeoff.scores.size() == 2     ? "both"
                                 : tradeoff.without_room.empty() ? "all"
                                                                 : "all with room";
  if (tradeoff.by_construction)
    return "Any order can be made as concentrated as one likes, so these are compatible by construction";
  if (tradeoff.verdict == Outcome::kConflict) return fmt::format("No attribution is best on {}", which);
  if (tradeoff.verdict == Outcome::kApparentConflict)
    return fmt::format("The search found no attribution that is best on {}", which);
  if (tradeoff.verdict == Outcome::kTooFewDraws) return "The draws neither show a conflict nor rule one out";
  return fmt::format("One attribution is {}{} on {}", tradeoff.joint_share < kFullShare ? "nearly " : "",
                     tradeoff.certainty == Certainty::kFound ? "the best found" : "best", which);
}

std::string_view is_unavoidable(const TradeoffSummary& tradeoff) {
  return was_searched(tradeoff.certainties) ? "is not closed by the search" : "is unavoidable";
}

double low_end(const Statistics& values) { return values.low.value_or(values.mean.value_or(0)); }
double high_end(const Statistics& values) { return values.high.value_or(values.mean.value_or(0)); }

/// Says whose fault the best method's gap is. One part is called the larger only if their intervals lie apart.
std::string fault_for(const TradeoffSummary& pair, double negligible) {
  const GapSummary* best = best_method_on(pair);
  if (best == nullptr) return "the " + shares_reached(pair, two_decimals(pair.joint_share.mean.value_or(0)));
  if (high_end(best->own) <= negligible) {
    return fmt::format("{} is about as good as any attribution{}", best->name,
                       was_searched(pair.certainties) ? " found" : "");
  }
  if (low_end(best->own) > high_end(best->unavoidable)) return "most of the best method's gap is its own";
  const bool is_undecided = pair.verdicts.size() == 1 && pair.verdicts.contains(Outcome::kTooFewDraws);
  if (low_end(best->unavoidable) > high_end(best->own) && !is_undecided)
    return fmt::format("most of the best method's gap {}", is_unavoidable(pair));
  return "it is not clear whether the larger part of the best method's gap is its own";
}

std::string gap_caption_for(const TradeoffSummary& tradeoff) {
  std::string text =
      fmt::format("Of each method's gap to a mean share of 1{}, {} {}, and the rest is its own.", scope_of(tradeoff),
                  two_decimals(1 - tradeoff.joint_share.mean.value_or(0)), is_unavoidable(tradeoff));
  if (was_searched(tradeoff.certainties)) text += " A better attribution may exist, and close more.";
  text += left_out_of(tradeoff.without_room);
  for (const GapSummary& gap : tradeoff.methods) {
    if (lacks_values(gap, tradeoff))
      text += fmt::format(" {} is not compared, since it has values on only {} of {}.", gap.name,
                          counted(gap.own.count, "input"), tradeoff.joint_share.count);
  }
  return text;
}

TradeoffStatement stated(const TradeoffSummary& tradeoff, std::string verdict, std::string text) {
  const bool searched = was_searched(tradeoff.certainties);
  TradeoffStatement statement{
      {title_for(tradeoff.scores), std::move(verdict), std::move(text)}, searched, tradeoff.methods};
  statement.scores = tradeoff.scores;
  statement.joint_share = share_cell(tradeoff.joint_share) + (searched ? " found" : "");
  statement.usual_verdict = statement.verdict.empty() ? verdict_counts(tradeoff).front() : statement.verdict;
  statement.shared_gap = searched ? "not closed" : "unavoidable";
  statement.scope = scope_of(tradeoff);
  std::ranges::stable_sort(statement.gaps, {},
                           [&](const GapSummary& gap) { return std::pair(lacks_values(gap, tradeoff), gap.own.mean); });
  if (!tradeoff.methods.empty()) statement.gap_caption = gap_caption_for(tradeoff);
  if (!tradeoff.frontier.empty()) {
    statement.frontier_caption = searched
                                     ? "The search found nothing in the shaded part. The ring is the joint share found."
                                     : "No attribution reaches the shaded part. The ring is the joint share.";
  }
  return statement;
}

/// The first pair with a frontier leads. Of many pairs, those with the least joint share follow it. `statements` has
/// one for each of the `pairs`.
void arrange_pairs(const std::vector<TradeoffSummary>& pairs, std::vector<TradeoffStatement> statements,
                   double negligible, Findings& findings) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    statements[i].position = i;
    if (pairs[i].verdicts.contains(Outcome::kNoFrontier)) {
      findings.without_frontier.push_back(statements[i]);
      continue;
    }
    order.push_back(i);
    if (findings.lead_pair || pairs[i].frontier.empty()) continue;
    findings.lead_pair = i;
    findings.headline = fmt::format("On {}, {}", statements[i].title, fault_for(pairs[i], negligible));
    if (const GapSummary* best = best_method_on(pairs[i])) findings.best_method = best->name;
  }
  const bool are_many = order.size() > kMostPairsShown;
  if (are_many) {
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
      return std::pair(i != findings.lead_pair, pairs[i].joint_share.mean.value_or(HUGE_VAL));
    });
    findings.selection = fmt::format("These are {} of the {} pairs: the first, and those with the least joint share.",
                                     kPairsShownOfMany, order.size());
  }
  for (std::size_t place = 0; place < order.size(); ++place) {
    const bool is_shown = !are_many || place < kPairsShownOfMany;
    (is_shown ? findings.tradeoffs : findings.other_tradeoffs).push_back(std::move(statements[order[place]]));
  }
}

std::string headline_without_pair(bool has_signal, bool has_room) {
  if (!has_signal) return "No score tells a good attribution from a random one here";
  return has_room ? "The methods between floor and best" : "No score has room between its floor and its best here";
}

}  // namespace

std::string title_for(const std::vector<std::string>& scores) {
  return scores.size() > 2 ? fmt::format("All {} scores", scores.size()) : scores_named(scores);
}

std::string sentence_for(const Tradeoff& tradeoff, const InputResult& result) {
  if (tradeoff.verdict == Outcome::kNoFrontier) {
    return "One of the scores has no value for a new attribution, so there is no frontier.";
  }
  if (tradeoff.verdict == Outcome::kNoSignal) {
    return fmt::format("No attribution does better than a random one on {}, so there is nothing to trade.",
                       scores_without_signal(tradeoff, result));
  }
  if (tradeoff.verdict == Outcome::kNoRoom) {
    return fmt::format("There is no room between the floor and the best of {}, so there is nothing to trade.",
                       fmt::join(tradeoff.without_room, " or "));
  }
  if (!tradeoff.joint_share) {
    const std::string names = scores_without_signal(tradeoff, result);
    return names.empty() ? "The draws are too few to tell what is best from noise."
                         : fmt::format("The draws are too few to tell the best on {} from chance.", names);
  }
  const std::string joint_share = with_interval(*tradeoff.joint_share, tradeoff.estimate, two_decimals);
  return fmt::format("{}: the {}.{}", verdict_in_words(tradeoff),
                     shares_reached(as_summary(tradeoff, result), joint_share), left_out_of(tradeoff.without_room));
}

std::string sentence_for(const TradeoffSummary& tradeoff) {
  if (tradeoff.verdicts.contains(Outcome::kNoFrontier)) {
    if (tradeoff.rank_agreement.count == 0)
      return "One of the scores has no best, so there is no frontier, and too few methods have both scores to compare "
             "their ranks.";
    return fmt::format(
        "One of the scores has no best, so there is no frontier; the observed rank agreement over the methods is {}.",
        with_interval(tradeoff.rank_agreement, two_decimals));
  }
  const std::vector<std::string> parts = verdict_counts(tradeoff);
  if (tradeoff.joint_share.count == 0) return fmt::format("No input has a joint share: {}.", fmt::join(parts, ", "));
  return fmt::format("The {}; {}.{}", shares_reached(tradeoff, with_interval(tradeoff.joint_share, two_decimals)),
                     fmt::join(parts, ", "), left_out_of(tradeoff.without_room));
}

void add_tradeoffs(const InputResult& result, double negligible, Findings& findings) {
  if (result.ceilings.empty()) return;
  findings.headline = headline_without_pair(
      std::ranges::any_of(result.ceilings, &Ceiling::has_signal),
      std::ranges::any_of(result.ceilings, [](const Ceiling& one) { return one.has_signal && one.has_room; }));
  std::vector<TradeoffSummary> pairs;
  std::vector<TradeoffStatement> statements;
  for (const Tradeoff& pair : result.tradeoffs) {
    statements.push_back(stated(pairs.emplace_back(as_summary(pair, result)), to_string(pair.verdict), pair.finding));
    if (pair.conflict) statements.back().conflict = captions_for(*pair.conflict, pair.scores[0], pair.scores[1]);
  }
  arrange_pairs(pairs, std::move(statements), negligible, findings);
  if (const auto& all = result.all_scores)
    findings.tradeoffs.push_back(stated(as_summary(*all, result), to_string(all->verdict), all->finding));
}

void add_tradeoffs(const Summary& summary, double negligible, Findings& findings) {
  if (!summary.ceilings.empty()) {
    findings.headline = headline_without_pair(
        std::ranges::any_of(summary.ceilings, [](const auto& one) { return one.without_signal < one.floor.count; }),
        std::ranges::any_of(summary.ceilings, [](const auto& one) { return lack_of(one).empty(); }));
  }
  std::vector<TradeoffStatement> statements;
  for (const TradeoffSummary& pair : summary.tradeoffs) statements.push_back(stated(pair, "", sentence_for(pair)));
  arrange_pairs(summary.tradeoffs, std::move(statements), negligible, findings);
  if (const auto& all = summary.all_scores) findings.tradeoffs.push_back(stated(*all, "", sentence_for(*all)));
}

const TradeoffStatement* lead_of(const Findings& findings) {
  if (!findings.lead_pair) return nullptr;
  return &*std::ranges::find(findings.tradeoffs, findings.lead_pair, &Statement::position);
}

}  // namespace incompat::detail

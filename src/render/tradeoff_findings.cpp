// The findings on the trade-offs between scores. All wording that tells a searched result from a certain one is here.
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
  const auto once = [](std::optional<double> value) { return Statistics{.count = value ? 1 : 0, .mean = value}; };
  TradeoffSummary summary{.scores = tradeoff.scores,
                          .joint_share = once(tradeoff.joint_share),
                          .verdicts = {{tradeoff.verdict, 1}},
                          .frontier = tradeoff.frontier};
  if (tradeoff.certainty) summary.certainties[*tradeoff.certainty] = 1;
  for (const MethodGap& gap : tradeoff.methods)
    summary.methods.push_back({gap.name, result.method(gap.name).control, {}, once(gap.own), once(gap.unavoidable)});
  return summary;
}

bool was_searched(const TradeoffSummary& tradeoff) { return tradeoff.certainties.contains(Certainty::kFound); }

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
  std::string text = fmt::format("joint share {}is {}", was_searched(tradeoff) ? "found " : "", joint_share);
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
  const std::string_view which = tradeoff.scores.size() == 2 ? "both" : "all";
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
  return was_searched(tradeoff) ? "seems unavoidable" : "is unavoidable";
}

/// Says whose fault the best method's gap is.
std::string fault_for(const TradeoffSummary& pair, double negligible) {
  const GapSummary* best = best_method_on(pair);
  if (best == nullptr) return "the " + shares_reached(pair, two_decimals(pair.joint_share.mean.value_or(0)));
  if (best->own.mean <= negligible)
    return fmt::format("{} is about as good as any attribution{}", best->name, was_searched(pair) ? " found" : "");
  return fmt::format("most of the best method's gap {}",
                     best->own.mean > best->unavoidable.mean ? "is its own" : is_unavoidable(pair));
}

std::string gap_caption_for(const TradeoffSummary& tradeoff) {
  std::string text = fmt::format("Of each method's gap to a mean share of 1, {} {}, and the rest is its own.",
                                 two_decimals(1 - tradeoff.joint_share.mean.value_or(0)), is_unavoidable(tradeoff));
  if (was_searched(tradeoff)) text += " A search may miss a better attribution.";
  for (const GapSummary& gap : tradeoff.methods) {
    if (lacks_values(gap, tradeoff))
      text += fmt::format(" {} is not compared, since it has values on only {} of {}.", gap.name,
                          counted(gap.own.count, "input"), tradeoff.joint_share.count);
  }
  return text;
}

TradeoffStatement stated(const TradeoffSummary& tradeoff, std::string verdict, std::string text) {
  const std::vector<std::string>& scores = tradeoff.scores;
  const std::string title =
      scores.size() == 2 ? scores[0] + " and " + scores[1] : fmt::format("All {} scores", scores.size());
  TradeoffStatement statement{{title, std::move(verdict), std::move(text)}, was_searched(tradeoff), tradeoff.methods};
  std::ranges::stable_sort(statement.gaps, {},
                           [&](const GapSummary& gap) { return std::pair(lacks_values(gap, tradeoff), gap.own.mean); });
  if (!tradeoff.methods.empty()) statement.gap_caption = gap_caption_for(tradeoff);
  if (!tradeoff.frontier.empty()) {
    statement.frontier_caption =
        statement.searched ? "The search found nothing in the shaded part." : "No attribution reaches the shaded part.";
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

constexpr const char* kHeadlineWithoutPair = "The methods between floor and best";

}  // namespace

std::string sentence_for(const Tradeoff& tradeoff, const InputResult& result) {
  if (tradeoff.verdict == Outcome::kNoFrontier) {
    return "One of the scores has no value for a new attribution, so there is no frontier.";
  }
  if (tradeoff.verdict == Outcome::kNoSignal) {
    return fmt::format("No attribution does better than a random one on {}, so there is nothing to trade.",
                       scores_without_signal(tradeoff, result));
  }
  if (!tradeoff.joint_share) {
    const std::string names = scores_without_signal(tradeoff, result);
    return names.empty() ? "The draws are too few to tell what is best from noise."
                         : fmt::format("The draws are too few to tell the best on {} from chance.", names);
  }
  const std::string joint_share = with_interval(*tradeoff.joint_share, tradeoff.estimate, two_decimals);
  return fmt::format("{}: the {}.", verdict_in_words(tradeoff),
                     shares_reached(as_summary(tradeoff, result), joint_share));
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
  std::vector<std::pair<Outcome, Index>> counts(tradeoff.verdicts.begin(), tradeoff.verdicts.end());
  std::ranges::stable_sort(counts, std::greater{}, &std::pair<Outcome, Index>::second);
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} on {}", to_string(verdict), count));
  if (tradeoff.joint_share.count == 0) return fmt::format("No input has a joint share: {}.", fmt::join(parts, ", "));
  return fmt::format("The mean {}; {}.", shares_reached(tradeoff, with_interval(tradeoff.joint_share, two_decimals)),
                     fmt::join(parts, ", "));
}

void add_tradeoffs(const InputResult& result, double negligible, Findings& findings) {
  if (result.ceilings.empty()) return;
  findings.headline = std::ranges::any_of(result.ceilings, &Ceiling::has_signal)
                          ? kHeadlineWithoutPair
                          : "No score tells a good attribution from a random one here";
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
  if (!summary.ceilings.empty()) findings.headline = kHeadlineWithoutPair;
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

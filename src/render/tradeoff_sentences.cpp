#include "render/tradeoffs.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// A joint share this near to 1 prints as 1.00.
constexpr double kAsGoodAsAll = 0.995;

std::string with_interval(double value, std::optional<double> low, std::optional<double> high) {
  if (!low || !high) return fmt::format("{:.2f}", value);
  return fmt::format("{:.2f} (95%: {:.2f} to {:.2f})", value, *low, *high);
}

std::string with_interval(const Statistics& statistics) {
  return with_interval(statistics.mean.value_or(0), statistics.low, statistics.high);
}

std::string_view both_or_all(const std::vector<std::string>& scores) { return scores.size() == 2 ? "both" : "all"; }

/// Controls are left out: the reader's question is how the methods do.
std::string on_best_method(const Tradeoff& tradeoff, const InputResult& result) {
  const MethodGap* best = nullptr;
  for (const MethodGap& gap : tradeoff.methods) {
    if (!result.method(gap.name).control && (best == nullptr || gap.own < best->own)) best = &gap;
  }
  if (best == nullptr) return "";
  return fmt::format(", and the best method, {}, reaches {:.2f}", best->name, 1 - best->unavoidable - best->own);
}

std::string on_best_method(const TradeoffSummary& tradeoff) {
  const GapSummary* best = nullptr;
  for (const GapSummary& gap : tradeoff.methods) {
    // A method that lacks a value on some inputs is averaged over others, and cannot be compared.
    const bool counts = !gap.control && gap.own.count == tradeoff.joint_share.count;
    if (counts && (best == nullptr || gap.own.mean < best->own.mean)) best = &gap;
  }
  if (best == nullptr) return "";
  return fmt::format(", and the best method, {}, reaches {:.2f}", best->name,
                     tradeoff.joint_share.mean.value_or(0) - best->own.mean.value_or(0));
}

std::string without_signal(const Tradeoff& tradeoff, const InputResult& result) {
  std::vector<std::string> names = tradeoff.scores;
  std::erase_if(names, [&](const std::string& name) { return result.ceiling(name).has_signal; });
  return fmt::format("{}", fmt::join(names, " or "));
}

std::string opening_of(const Tradeoff& tradeoff) {
  const std::string_view which = both_or_all(tradeoff.scores);
  if (tradeoff.by_construction)
    return "Any order can be made as concentrated as one likes, so these are compatible by construction";
  if (tradeoff.verdict == Outcome::kConflict) return fmt::format("No attribution is best on {}", which);
  if (tradeoff.verdict == Outcome::kApparentConflict)
    return fmt::format("The search found no attribution that is best on {}", which);
  if (tradeoff.verdict == Outcome::kTooFewDraws) return "The draws neither show a conflict nor rule one out";
  const std::string_view nearly = tradeoff.joint_share < kAsGoodAsAll ? "nearly " : "";
  if (tradeoff.certainty == Certainty::kFound)
    return fmt::format("One attribution is {}the best found on {}", nearly, which);
  return fmt::format("One attribution is {}best on {}", nearly, which);
}

}  // namespace

std::string sentence_for(const Tradeoff& tradeoff, const InputResult& result) {
  if (tradeoff.verdict == Outcome::kNoFrontier) {
    return "One of the scores has no value for a new attribution, so there is no frontier.";
  }
  if (tradeoff.verdict == Outcome::kNoSignal) {
    return fmt::format("No attribution does better than a random one on {}, so there is nothing to trade.",
                       without_signal(tradeoff, result));
  }
  if (!tradeoff.joint_share) {
    const std::string names = without_signal(tradeoff, result);
    return names.empty() ? "The draws are too few to tell what is best from noise."
                         : fmt::format("The draws are too few to tell the best on {} from chance.", names);
  }
  const std::optional<Estimate>& range = tradeoff.estimate;
  return fmt::format("{}: the joint share {} {}{}.", opening_of(tradeoff),
                     tradeoff.certainty == Certainty::kFound ? "found is" : "is",
                     range ? with_interval(*tradeoff.joint_share, range->low, range->high)
                           : fmt::format("{:.2f}", *tradeoff.joint_share),
                     on_best_method(tradeoff, result));
}

std::string sentence_for(const TradeoffSummary& tradeoff) {
  if (tradeoff.verdicts.contains(Outcome::kNoFrontier)) {
    if (tradeoff.rank_agreement.count == 0)
      return "One of the scores has no best, so there is no frontier, and too few methods have both scores to compare "
             "their ranks.";
    return fmt::format(
        "One of the scores has no best, so there is no frontier; the observed rank agreement over the methods is {}.",
        with_interval(tradeoff.rank_agreement));
  }
  std::vector<std::pair<Outcome, Index>> counts(tradeoff.verdicts.begin(), tradeoff.verdicts.end());
  std::ranges::stable_sort(counts, std::greater{}, &std::pair<Outcome, Index>::second);
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} on {}", to_string(verdict), count));
  if (tradeoff.joint_share.count == 0) return fmt::format("No input has a joint share: {}.", fmt::join(parts, ", "));
  return fmt::format("The mean joint share {} {}{}; {}.",
                     tradeoff.certainties.contains(Certainty::kFound) ? "found is" : "is",
                     with_interval(tradeoff.joint_share), on_best_method(tradeoff), fmt::join(parts, ", "));
}

}  // namespace incompat::detail

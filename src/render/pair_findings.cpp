// The findings on the quadratic metrics: each pair with its bands and its sweep, and the set of all.
#include <numeric>

#include "render/findings.hpp"
#include "render/numbers.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// At most so many bands get a line, and after the first only those with this share of the index.
constexpr std::size_t kMostBandsNamed = 3;
constexpr double kLeastBandShare = 0.05;

std::string index_sentence(double plain, const std::optional<Estimate>& estimate) {
  return fmt::format(" Index {}.", with_interval(estimate ? estimate->value : plain, estimate, four_digits));
}

double percent_of_index(const BandResult& band) { return 100 * band.corrected_share.value_or(band.share.value_or(0)); }

std::string span_of(const BandResult& band) {
  const std::string low = three_digits(band.mu_low);
  const std::string high = three_digits(band.mu_high);
  return low == high ? "μ " + low : fmt::format("μ {} to {}", low, high);
}

/// Only a conflict has bands that are worth a line.
std::vector<std::size_t> bands_to_name(Verdict verdict, const std::vector<BandResult>& bands) {
  std::vector<std::size_t> order(verdict == Verdict::kConflict ? bands.size() : 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return bands[i].corrected_contribution; });
  order.resize(std::min(order.size(), kMostBandsNamed));
  while (order.size() > 1 && bands[order.back()].corrected_share < kLeastBandShare) order.pop_back();
  return order;
}

/// `Conflict` is a PairResult or a ConflictMap.
template <class Conflict>
ConflictCaptions captions_of(const Conflict& conflict, const std::string& first, const std::string& second) {
  ConflictCaptions captions{.map = fmt::format("Each feature's part of the index; the parts sum to it{}.",
                                               conflict.map_from_halves ? " on average" : "")};
  if (conflict.pictures_are_noise) {
    captions.noise_warning =
        "These pictures are mostly sampling noise: the index's bias exceeds what is left after removing it. Fine maps "
        "are pooled to a coarse grid. Draw more to sharpen them.";
  }
  const std::array<std::string, 3> dominant{"; " + first + " dominates", "; " + second + " dominates", ""};
  for (const BandResult& band : conflict.bands) {
    captions.bands.push_back(
        fmt::format("Band of {} at {}: {}, or {:.0f}% of the index{}.", counted(band.modes, "mode"), span_of(band),
                    with_interval(band.estimate ? band.estimate->value : band.contribution, band.estimate, four_digits),
                    percent_of_index(band), dominant.at(static_cast<std::size_t>(band.dominant))));
  }
  return captions;
}

std::string missing_modes_of(const PairResult& pair) {
  if (pair.remainder <= 1e-9 * pair.index) return pair.modes_converged ? "" : "The search for modes did not converge.";
  return fmt::format(
      "Only the extreme modes were sought{}. The {} that were found explain {:.1f}% of the index, and the map by "
      "feature explains all of it.",
      pair.modes_converged ? "" : ", and the search did not converge", pair.modes.size(),
      100 * (1 - pair.remainder / pair.index));
}

SweepStatement statement_on(const SweptPair& pair) {
  std::vector<std::string> bands;
  for (const std::size_t i : bands_to_name(pair.verdict, pair.bands))
    bands.push_back(fmt::format("{:.0f}% at {}", percent_of_index(pair.bands[i]), span_of(pair.bands[i])));
  return {pair.corrected_pattern_index(), fmt::format("{}", fmt::join(bands, "; "))};
}

PairStatement statement_on(const InputResult& result, std::size_t position) {
  const PairResult& pair = result.pairs[position];
  std::string text = pair.finding + (pair.underdetermined ? "" : index_sentence(pair.index, pair.estimate));
  if (pair.joint_share && pair.verdict != Verdict::kNoneDetected)
    text += fmt::format(" Joint share {}.", with_interval(*pair.joint_share, pair.joint_estimate, three_decimals));
  if (pair.level_share && pair.verdict == Verdict::kConflict)
    text += fmt::format(" Level share {}.", two_decimals(*pair.level_share));
  PairStatement statement{{pair.first + " against " + pair.second, to_string(pair.verdict), text, position},
                          pair.corrected_relative_index(),
                          pair.corrected_pattern_index(),
                          captions_of(pair, pair.first, pair.second),
                          bands_to_name(pair.verdict, pair.bands)};
  statement.conflict.missing_modes = missing_modes_of(pair);
  for (const MethodPoint& point : pair.points) {
    // Folders of format 1 have only the multiple to show it.
    if (point.no_signal || point.multiple == 0) statement.without_signal.push_back(point.name);
  }
  for (const SweepStep& step : result.sweep) statement.sweep.push_back(statement_on(step.pairs.at(position)));
  return statement;
}

Statement statement_on_set(const InputResult& result) {
  Statement statement{"All together"};
  if (!result.set) {
    statement.text = fmt::format("Index {}, uncorrected.", four_digits(result.set_index.value_or(NAN)));
    return statement;
  }
  const SetResult& set = *result.set;
  statement.verdict = to_string(set.verdict);
  statement.text = set.finding + (set.underdetermined ? "" : index_sentence(set.index, set.estimate));
  if (set.verdict != Verdict::kConflict) return statement;
  std::vector<std::string> parts;
  for (Index i = 0; i < set.corrected_parts.size(); ++i)
    parts.push_back(fmt::format("{} {}", result.metrics[i].name, four_digits(set.corrected_parts[i])));
  statement.text += fmt::format(" Each metric's part of it: {}.", fmt::join(parts, ", "));
  return statement;
}

std::string headline_on_pairs(const InputResult& result) {
  const auto count = [&](Verdict verdict) { return std::ranges::count(result.pairs, verdict, &PairResult::verdict); };
  const auto conflicts = count(Verdict::kConflict);
  if (conflicts > 0 && result.pairs.size() == 1) return "No attribution can satisfy both metrics";
  if (conflicts > 0) return fmt::format("{} of {} pairs of metrics conflict", conflicts, result.pairs.size());
  if (result.set && result.set->verdict == Verdict::kConflict)
    return "No pair of metrics conflicts, but a larger set does";
  return count(Verdict::kTooFewDraws) > 0 ? "Too few draws to tell whether the metrics conflict"
                                          : "No conflict that matters";
}

Index inputs_with(Verdict verdict, const PairSummary& pair) {
  return pair.verdicts.contains(verdict) ? pair.verdicts.at(verdict) : 0;
}

std::string sentence_on(const PairSummary& pair) {
  std::string text = fmt::format("They conflict on {} of the inputs", inputs_with(Verdict::kConflict, pair));
  if (const Index undecided = inputs_with(Verdict::kTooFewDraws, pair); undecided > 0)
    text += fmt::format(", and on {} the draws are too few to tell", undecided);
  if (const std::optional<double> median = pair.relative_index.median) {
    text += fmt::format(". Mean relative index {}, median {}", with_interval(pair.relative_index, three_decimals),
                        three_decimals(*median));
  }
  if (const auto mean = pair.pattern_index.mean) text += ". Mean pattern index " + three_decimals(*mean);
  if (pair.joint_share.mean) text += ". Mean joint share " + with_interval(pair.joint_share, three_decimals);
  if (const auto mean = pair.level_share.mean) text += ". Mean level share of the conflicts " + two_decimals(*mean);
  return text + ".";
}

}  // namespace

ConflictCaptions captions_for(const ConflictMap& map, const std::string& first, const std::string& second) {
  return captions_of(map, first, second);
}

void add_pairs(const InputResult& result, Findings& findings) {
  if (result.pairs.empty()) return;
  findings.headline = headline_on_pairs(result);
  for (std::size_t i = 0; i < result.pairs.size(); ++i) findings.pairs.push_back(statement_on(result, i));
  std::ranges::stable_sort(findings.pairs, {}, [&](const PairStatement& pair) {
    constexpr std::array kOrder{Verdict::kConflict, Verdict::kTooFewDraws, Verdict::kNegligible};
    return std::pair(std::ranges::find(kOrder, result.pairs[pair.position.value()].verdict) - kOrder.begin(),
                     -std::max(pair.relative_index.value_or(0), pair.pattern_index.value_or(0)));
  });
  if (result.metrics.size() > 2) findings.pairs.push_back({statement_on_set(result)});
}

void add_pairs(const Summary& summary, Index inputs, Findings& findings) {
  if (summary.pairs.empty()) return;
  Index usual = 0;
  for (const PairSummary& pair : summary.pairs) {
    if (2 * inputs_with(Verdict::kConflict, pair) > inputs) ++usual;
    findings.pairs.push_back({{pair.first + " against " + pair.second, "", sentence_on(pair), findings.pairs.size()},
                              pair.relative_index.mean,
                              pair.pattern_index.mean});
  }
  std::ranges::stable_sort(findings.pairs, std::greater{}, &PairStatement::relative_index);
  findings.headline = fmt::format("{} of {} pairs of metrics conflict on most inputs", usual, summary.pairs.size());
  if (summary.pairs.size() == 1) findings.headline = "The two metrics conflict on most inputs";
  if (usual == 0) findings.headline = "No pair of metrics is shown to conflict on most inputs";
}

}  // namespace incompat::detail

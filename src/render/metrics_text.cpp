#include "render/metrics_text.hpp"

#include "render/columns.hpp"
#include "study/study.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// A band with less of the index is not worth a line.
constexpr double kLeastShareShown = 0.05;

double corrected(double plain, const std::optional<Estimate>& estimate) { return estimate ? estimate->value : plain; }

/// The value, with its interval if that has a width.
std::string with_interval(std::optional<double> plain, const std::optional<Estimate>& estimate) {
  if (!estimate) return number(plain);
  if (estimate->low == estimate->high) return number(estimate->value);
  return fmt::format("{} ({} to {})", number(estimate->value), number(estimate->low), number(estimate->high));
}

std::string span_of(const BandResult& band) {
  const std::string low = fmt::format("{:.3g}", band.mu_low);
  const std::string high = fmt::format("{:.3g}", band.mu_high);
  return low == high ? "μ " + low : fmt::format("μ {} to {}", low, high);
}

std::string bands_text(const PairResult& pair) {
  if (pair.bands.empty() && pair.remainder > 0) {
    return wrapped(
        fmt::format("No bands: only the extreme modes were sought, and the {} that were found explain {:.1f}% "
                    "of the index. The map by feature explains all of it.",
                    pair.modes.size(), 100 * (1 - pair.remainder / pair.index)),
        4);
  }
  std::string text;
  for (const BandResult& band : leading_bands(pair.bands)) {
    const double share = band.corrected_share.value_or(0);
    if (!text.empty() && share < kLeastShareShown) break;
    text += fmt::format("    Band of {} mode{} at {}: {}, or {:.3g}% of the index.\n", band.modes,
                        band.modes == 1 ? "" : "s", span_of(band), with_interval(band.contribution, band.estimate),
                        100 * share);
  }
  return text;
}

std::string pair_text(const PairResult& pair) {
  std::string text = fmt::format("\n  {} against {}: {} (index {})\n", printable(pair.first), printable(pair.second),
                                 to_string(pair.verdict), number(corrected(pair.index, pair.estimate)));
  text += wrapped(pair.finding, 4);
  if (pair.joint_share && pair.verdict != Verdict::kNoneDetected) {
    const auto& estimate = pair.joint_estimate;
    text += fmt::format("    Joint share {:.3f}{}: the most of the two gains that one attribution keeps.\n",
                        *pair.joint_share,
                        estimate ? fmt::format(" (95%: {:.3f} to {:.3f})", estimate->low, estimate->high) : "");
  }
  if (pair.verdict != Verdict::kConflict) return text;
  if (pair.level_share) {
    text += fmt::format("    Level share {:.2f}: that part of the index is only about the attribution's total.\n",
                        *pair.level_share);
  }
  return text + bands_text(pair);
}

std::string set_text(const InputResult& result) {
  if (result.metrics.size() <= 2) return "";
  if (!result.set) return fmt::format("\n  All together: index {}, uncorrected\n", number(result.set_index));
  const SetResult& set = *result.set;
  std::string text =
      fmt::format("\n  All together: {}, index {}\n", to_string(set.verdict), with_interval(set.index, set.estimate));
  text += wrapped(set.finding, 4);
  if (set.verdict != Verdict::kConflict) return text;
  std::vector<std::string> parts;
  for (Index i = 0; i < set.parts.size(); ++i) {
    parts.push_back(fmt::format("{} {}", result.metrics[i].name, number(set.corrected_parts[i])));
  }
  return text + wrapped(fmt::format("Each metric's part: {}.", fmt::join(parts, ", ")), 4);
}

std::vector<std::string> row_of(const SweepStep& step, const SweptPair& pair) {
  const std::string value = fmt::format("{}={}", step.setting, step.value);
  if (pair.underdetermined) return {value, to_string(pair.verdict), "-", "-", "-", "-"};
  const bool has_bands = pair.verdict == Verdict::kConflict && !pair.bands.empty();
  return {value,
          to_string(pair.verdict),
          with_interval(pair.index, pair.estimate),
          number(pair.joint_share),
          with_interval({}, pair.change.index),
          has_bands
              ? fmt::format("{}: {:.0f}%", span_of(pair.bands[0]), 100 * pair.bands[0].corrected_share.value_or(0))
              : "-"};
}

std::string patterns_text(const InputResult& result) {
  TableRows rows{{"", ""}};
  for (const PairResult& pair : result.pairs) rows.push_back({pair.first, pair.second});
  for (const SweepStep& step : result.sweep) {
    rows[0].push_back(fmt::format("{}={}", step.setting, step.value));
    for (std::size_t i = 0; i < step.pairs.size(); ++i) {
      const PairIndices& pair = step.pairs[i];
      const bool too_few = pair.verdict == Verdict::kTooFewDraws;
      rows.at(i + 1).push_back(too_few ? "too few" : number(pair.corrected_pattern_index()));
    }
  }
  return "\nPattern index at other settings\n" + table(rows, 2);
}

std::string sweep_text(const InputResult& result) {
  if (result.sweep.empty()) return "";
  std::string text = "\nAt other settings. A change is from the row above, and its interval is paired.\n";
  for (std::size_t i = 0; i < result.pairs.size(); ++i) {
    TableRows rows{{"", "", "index (95%)", "joint share", "change in the index", "leading band"}};
    for (const SweepStep& step : result.sweep) rows.push_back(row_of(step, step.pairs.at(i)));
    text += fmt::format("\n  {} against {}\n{}", printable(result.pairs[i].first), printable(result.pairs[i].second),
                        table(rows, 2));
  }
  return text + patterns_text(result);
}

}  // namespace

std::string metrics_text(const InputResult& result) {
  if (result.pairs.empty()) return "";
  std::string text = kMetricsHeading;
  for (const PairResult& pair : result.pairs) text += pair_text(pair);
  return text + set_text(result) + sweep_text(result);
}

}  // namespace incompat::detail

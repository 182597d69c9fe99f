/// Numbers and lists of names, as the sentences and the terminal's tables print them.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "incompat/study/summary.hpp"

namespace incompat::detail {

using NumberFormat = std::string (*)(double);

inline std::string four_digits(double value) { return std::isfinite(value) ? fmt::format("{:.4g}", value) : "-"; }
inline std::string three_digits(double value) { return fmt::format("{:.3g}", value); }
inline std::string three_decimals(double value) { return fmt::format("{:.3f}", value); }

/// Prints no sign on a value that rounds to 0.
inline std::string two_decimals(double value) { return fmt::format("{:.2f}", std::abs(value) < 0.005 ? 0 : value); }

/// As in "0.77 (95%: 0.74 to 0.80)", or the value alone where it has no interval.
inline std::string with_interval(double value, const std::optional<Estimate>& interval, NumberFormat format) {
  if (!interval) return format(value);
  return fmt::format("{} (95%: {} to {})", format(value), format(interval->low), format(interval->high));
}

inline std::string with_interval(const Statistics& statistics, NumberFormat format) {
  const double mean = statistics.mean.value_or(0);
  if (!statistics.low || !statistics.high) return format(mean);
  return with_interval(mean, Estimate{mean, *statistics.low, *statistics.high}, format);
}

/// As in "1 mode" and "3 modes".
inline std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Follows a mean over fewer inputs than the `most` that those beside it have, as in " (n = 2)". Otherwise it is empty.
inline std::string count_note(Index count, Index most) {
  return count > 0 && count < most ? fmt::format(" (n = {})", count) : "";
}

/// The most inputs that any mean of a score is over.
inline Index most_inputs(const Summary& summary) {
  Index most = 0;
  for (const MethodSummary& method : summary.methods) most = std::max(most, method.score.count);
  for (const CeilingSummary& score : summary.ceilings) most = std::max(most, score.best.count);
  return most;
}

/// For a table's cell, as in "0.77 (0.74 to 0.80)". A share's interval need not be even about it.
inline std::string share_cell(const Statistics& share) {
  if (!share.mean) return "-";
  if (!share.low || !share.high) return two_decimals(*share.mean);
  return fmt::format("{} ({} to {})", two_decimals(*share.mean), two_decimals(*share.low), two_decimals(*share.high));
}

/// As in "a, b and c", or "7 scores" where they are too many to name.
inline std::string scores_named(const std::vector<std::string>& scores) {
  constexpr std::size_t kMostNamed = 4;
  if (scores.size() > kMostNamed) return fmt::format("{} scores", scores.size());
  if (scores.size() == 1) return scores[0];
  return fmt::format("{} and {}", fmt::join(scores.begin(), scores.end() - 1, ", "), scores.back());
}

/// Names under keys, which keep the order in which they first came.
struct NameGroups {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;

  void add(const std::string& key, const std::string& name) {
    auto group = std::ranges::find(groups, key, &decltype(groups)::value_type::first);
    if (group == groups.end()) group = groups.insert(group, {key, {}});
    group->second.push_back(name);
  }
};

/// A mean over inputs is as certain as the least certain of them.
inline std::optional<Certainty> least_certain(const std::map<Certainty, Index>& counts) {
  return counts.empty() ? std::nullopt : std::optional(counts.rbegin()->first);
}

inline bool was_searched(const std::map<Certainty, Index>& counts) { return counts.contains(Certainty::kFound); }

/// "no signal" or "no room" for a score whose shares mean nothing on any input, and else empty.
inline std::string lack_of(const CeilingSummary& score) {
  if (score.without_signal == score.floor.count) return to_string(Outcome::kNoSignal);
  return score.has_room ? "" : to_string(Outcome::kNoRoom);
}

}  // namespace incompat::detail

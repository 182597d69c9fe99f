/// Numbers as the sentences and the terminal's tables print them.
#pragma once

#include <fmt/format.h>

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

}  // namespace incompat::detail

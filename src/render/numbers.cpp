#include "render/numbers.hpp"

#include <fmt/format.h>

namespace incompat::detail {

std::string four_digits(double value) { return std::isfinite(value) ? fmt::format("{:.4g}", value) : "-"; }
std::string two_decimals(double value) { return fmt::format("{:.2f}", std::abs(value) < 0.005 ? 0 : value); }
std::string three_decimals(double value) { return fmt::format("{:.3f}", value); }

std::string with_interval(double value, const std::optional<Estimate>& interval, NumberFormat format) {
  if (!interval) return format(value);
  return fmt::format("{} (95%: {} to {})", format(value), format(interval->low), format(interval->high));
}

std::string with_interval(const Statistics& statistics, NumberFormat format) {
  const double mean = statistics.mean.value_or(0);
  if (!statistics.low || !statistics.high) return format(mean);
  return with_interval(mean, Estimate{mean, *statistics.low, *statistics.high}, format);
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace incompat::detail

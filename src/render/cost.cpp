#include "render/cost.hpp"

#include <fmt/format.h>

namespace incompat::detail {
namespace {

/// A run of fewer passes is not announced. A default report on one input stays under this.
constexpr double kLongRun = 10'000;

/// Rounds to two digits, since the count is an estimate.
std::string rough(double count) {
  const double unit = std::pow(10.0, std::max(0.0, std::floor(std::log10(count)) - 1));
  std::string digits = fmt::format("{:.0f}", std::round(count / unit) * unit);
  for (auto comma = std::ssize(digits) - 3; comma > 0; comma -= 3) digits.insert(static_cast<std::size_t>(comma), ",");
  return digits;
}

}  // namespace

std::string cost_text(const Progress& progress) {
  const Index inputs = progress.inputs - progress.inputs_done;
  const double all = progress.passes * static_cast<double>(inputs);
  if (progress.passes < 1 || (progress.inputs > 0 && all < kLongRun)) return "";
  std::string text = fmt::format("Up to about {} forward passes for each input", rough(progress.passes));
  if (inputs > 1) text += fmt::format(", and {} for {} inputs", rough(all), inputs);
  return text + ". A gradient counts as four.";
}

}  // namespace incompat::detail

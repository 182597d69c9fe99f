/// Numbers as the sentences and the terminal's tables print them.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

using NumberFormat = std::string (*)(double);

/// Prints a dash for NaN and infinity.
[[nodiscard]] std::string four_digits(double value);

/// Prints no sign on a value that rounds to 0.
[[nodiscard]] std::string two_decimals(double value);
[[nodiscard]] std::string three_decimals(double value);

/// As in "0.77 (95%: 0.74 to 0.80)", or the value alone where it has no interval.
[[nodiscard]] std::string with_interval(double value, const std::optional<Estimate>& interval, NumberFormat format);
[[nodiscard]] std::string with_interval(const Statistics& statistics, NumberFormat format);

/// As in "1 mode" and "3 modes".
[[nodiscard]] std::string counted(Index count, std::string_view noun);

}  // namespace incompat::detail

#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// A summary names this many inputs at each end of a pair's range.
inline constexpr std::size_t kExtremes = 5;

[[nodiscard]] double quantile_of(const std::vector<double>& sorted, double share);
[[nodiscard]] Statistics statistics_of(std::vector<double> values);

/// The two-sided p of Student's test that the values' mean is 0. Values without spread give 1 if they are 0, and
/// otherwise 0. Fewer than two give nothing.
[[nodiscard]] std::optional<double> p_of_zero_mean(const std::vector<double>& values);

/// Holm's correction of one family of tests. An empty p stays empty, and does not count as a test.
[[nodiscard]] std::vector<std::optional<double>> holm_corrected(std::vector<std::optional<double>> family);

}  // namespace incompat::detail

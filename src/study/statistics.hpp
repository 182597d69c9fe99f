#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// A summary names this many inputs at each end of a pair's range.
inline constexpr std::size_t kExtremes = 5;

[[nodiscard]] double quantile_of(const std::vector<double>& sorted, double share);
[[nodiscard]] Statistics statistics_of(std::vector<double> values);

}  // namespace incompat::detail

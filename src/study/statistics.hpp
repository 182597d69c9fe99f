#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// So many inputs are named at an end of a pair's range.
inline constexpr std::size_t kExtremes = 5;

[[nodiscard]] Statistics statistics_of(std::vector<double> values);

}  // namespace incompat::detail

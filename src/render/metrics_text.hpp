/// The terminal's part on the quadratic metrics: pairs, their bands, the set and the sweep.
#pragma once

#include "incompat/study/results.hpp"

namespace incompat::detail {

inline constexpr const char* kMetricsHeading =
    "\nThe paper's index, on the quadratic metrics\n"
    "Can one attribution satisfy both metrics?\n";

/// Empty without pairs.
[[nodiscard]] std::string metrics_text(const InputResult& result);

}  // namespace incompat::detail

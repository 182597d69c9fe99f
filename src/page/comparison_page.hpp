#pragma once

#include "study/run_changes.hpp"

namespace incompat::detail {

/// Returns the comparison as one HTML file, which has no script and needs no network.
[[nodiscard]] std::string comparison_page(const RunComparison& comparison);

}  // namespace incompat::detail

#pragma once

#include "archive/collection.hpp"

namespace incompat::detail {

/// Returns the report as one HTML file with its styles, its script and its data.
/// The script and the styles are in assets/.
[[nodiscard]] std::string page_of(const ReportState& state);

}  // namespace incompat::detail

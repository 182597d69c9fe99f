#pragma once

#include "study/request.hpp"

namespace incompat::detail {

/// Parses "OPTION=VALUE,VALUE" or "grid=N,N". A metric that has no default for the option is set to the first value.
[[nodiscard]] Sweep parse_sweep(const std::string& text, const Registry& registry, std::vector<MetricChoice>& metrics);

}  // namespace incompat::detail

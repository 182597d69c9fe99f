#pragma once

#include "study/request.hpp"

namespace incompat::detail {

/// From "OPTION=VALUE,VALUE" or "grid=N,N". A metric that cannot run without the option is given the first value.
[[nodiscard]] Sweep parse_sweep(const std::string& text, const Registry& registry, std::vector<MetricChoice>& metrics);

}  // namespace incompat::detail

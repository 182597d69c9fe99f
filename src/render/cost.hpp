#pragma once

#include "incompat/study/options.hpp"

namespace incompat::detail {

/// What a long run will take, in passes. Empty for a short one, and before an input's work has been planned.
[[nodiscard]] std::string cost_text(const Progress& progress);

}  // namespace incompat::detail

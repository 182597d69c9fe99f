#pragma once

#include "incompat/study/options.hpp"

namespace incompat::detail {

/// Says how many passes a long run will take. It is empty for a short run, and until an input's work is planned.
[[nodiscard]] std::string cost_text(const Progress& progress);

}  // namespace incompat::detail

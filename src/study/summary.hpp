#pragma once

#include "study/json.hpp"

namespace incompat::detail {

/// The few numbers of an input that the summary over inputs needs, and that the page lists.
[[nodiscard]] Json row_of(const Json& entry);

/// From every input's row.
[[nodiscard]] Json summary_of(const Json& rows);

}  // namespace incompat::detail

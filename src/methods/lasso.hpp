#pragma once

#include "incompat/types.hpp"

namespace incompat::detail {

/// Minimises phi' A phi / 2 - b' phi + penalty |phi|_1, one coordinate at a time.
[[nodiscard]] Vector lasso(const Matrix& A, const Vector& b, double penalty);

}  // namespace incompat::detail

#pragma once

#include "forms/linalg.hpp"

namespace incompat::detail {

/// The first `rank` rows of the upper Cholesky factor of A, without pivoting, computed with twice the digits of a
/// double. A pivot of 1e-12 keeps 4 digits in double precision and all 16 here. Empty if one of those pivots is not
/// positive.
[[nodiscard]] std::optional<Matrix> long_cholesky(const Matrix& A, Index rank);

}  // namespace incompat::detail

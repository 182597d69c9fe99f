/// Converts whole batches between float and double. Eigen's and LibTorch's own conversions take several times as long.
#pragma once

#include "incompat/types.hpp"

namespace incompat::detail {

void convert(const float* from, Index count, double* to);
void convert(const double* from, Index count, float* to);

}  // namespace incompat::detail

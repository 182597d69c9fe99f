#include "support/convert.hpp"

namespace incompat::detail {

void convert(const float* from, Index count, double* to) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) to[i] = from[i];
}

void convert(const double* from, Index count, float* to) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
}

}  // namespace incompat::detail

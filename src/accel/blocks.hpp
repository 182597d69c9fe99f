/// How the kernels cut their work into pieces that fit the caches.
#pragma once

#include "accel/layer.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

/// Arrays of vectors need a fixed width, which rules out SVE and RVV. The other targets would only slow the build.
#define INCOMPAT_SKIPPED_TARGETS (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))

namespace incompat::detail::accel {

inline constexpr Index kCacheLine = 16;  ///< floats
inline constexpr Index kBlock = 96;      ///< the most pixels that a thread takes at once
inline constexpr Index kSlice = 256;     ///< the depth of a product at which one panel still fits the L1 cache

[[nodiscard]] constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
[[nodiscard]] constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

/// Returns a multiple of `step` that gives all threads about the same number of blocks.
[[nodiscard]] inline Index block_size(Index pixels, Index step) {
#ifdef _OPENMP
  const Index threads = omp_get_max_threads();
#else
  const Index threads = 1;
#endif
  return round_up(ceil_div(pixels, round_up(ceil_div(pixels, kBlock), threads)), step);
}

/// Returns this thread's memory, valid until its next call. It is kept, since new pages cost more than a small layer.
[[nodiscard]] inline float* scratch(Index floats) {
  thread_local Floats memory;
  if (memory.size() < floats) memory.resize(floats);
  return memory.data();
}

}  // namespace incompat::detail::accel

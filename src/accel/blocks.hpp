/// How the kernels cut their work into pieces that fit the caches.
#pragma once

#include "accel/layer.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

/// Arrays of vectors need a width that is known when compiling. The rest add nothing for floats but time to build.
#define INCOMPAT_SKIPPED_TARGETS (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))

namespace incompat::detail::network {

inline constexpr Index kCacheLine = 16;  ///< floats
inline constexpr Index kBlock = 96;      ///< the most pixels that a thread takes at once
inline constexpr Index kSlice = 256;     ///< of a product's depth: one panel of it stays in the first cache

[[nodiscard]] constexpr Index divided_up(Index count, Index step) { return (count + step - 1) / step; }
[[nodiscard]] constexpr Index rounded_up(Index count, Index step) { return divided_up(count, step) * step; }

/// A multiple of `step` that gives each thread about as many blocks.
[[nodiscard]] inline Index block_for(Index pixels, Index step) {
#ifdef _OPENMP
  const Index threads = omp_get_max_threads();
#else
  const Index threads = 1;
#endif
  return rounded_up(divided_up(pixels, rounded_up(divided_up(pixels, kBlock), threads)), step);
}

/// This thread's room, until its next call. It is kept, since new pages cost more than a small layer does.
[[nodiscard]] inline float* scratch(Index floats) {
  thread_local Floats memory;
  if (memory.size() < floats) memory.resize(floats);
  return memory.data();
}

}  // namespace incompat::detail::network

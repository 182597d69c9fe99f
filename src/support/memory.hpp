#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace incompat::detail {

/// Gives the heap's free pages back to the system. Long-lived small blocks fragment the space that batches free,
/// so each new batch takes new pages, and a long run would otherwise keep growing.
inline void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

/// Asks for large pages under a large block that has not been written yet. A fault for each small page takes several
/// times as long as the writing.
inline void prefer_huge_pages([[maybe_unused]] double* block, [[maybe_unused]] std::size_t count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  void* start = block;
  std::size_t bytes = count * sizeof(double);
  if (std::align(kHugePage, 2 * kHugePage, start, bytes) != nullptr) ::madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace incompat::detail

#pragma once

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace incompat::detail {

/// Gives the heap's free pages back to the system. Small blocks that live on settle in the holes that batches leave,
/// so each new batch takes new pages, and a long run would seem to grow without end.
inline void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace incompat::detail

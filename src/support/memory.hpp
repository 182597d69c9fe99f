#pragma once

#include <cstdlib>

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

}  // namespace incompat::detail

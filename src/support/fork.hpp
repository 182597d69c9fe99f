/// Keeps a process usable after fork(), which Python's multiprocessing calls. A child inherits OpenMP's record of its
/// worker threads, but not the threads. Linking this file installs the handlers.
#pragma once

namespace incompat::detail {

/// Whether this is a forked child in which BLAS would crash on several threads.
[[nodiscard]] bool blas_locks_are_stale();

}  // namespace incompat::detail

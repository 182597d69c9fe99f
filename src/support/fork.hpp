#pragma once

#include <cstddef>
#include <optional>

/// Keeps a process usable after fork(), which Python's multiprocessing calls. A child inherits OpenMP's record of its
/// worker threads, but not the threads. Linking this file installs the handlers.
namespace incompat::detail {

/// Stands around each call that BLAS may run on several threads. In a forked child where that would crash, it holds
/// the calling thread to one. So it does for a call of few multiplications, which would be over before the threads
/// woke, and would leave them spinning on the cores that the model needs next.
class BlasScope {
 public:
  explicit BlasScope(std::optional<std::ptrdiff_t> multiplications = std::nullopt);
  BlasScope(const BlasScope&) = delete;
  BlasScope& operator=(const BlasScope&) = delete;
  ~BlasScope();

 private:
  int threads_to_restore_ = 0;
};

}  // namespace incompat::detail

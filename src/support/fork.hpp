#pragma once

#include <cstddef>
#include <optional>

/// Keeps a process usable after fork(), which Python's multiprocessing calls. A child inherits OpenMP's record of its
/// worker threads, but not the threads. Linking this file installs the handlers.
namespace incompat::detail {

/// Wraps each BLAS call that may use several threads, and limits it to one in two cases. In a forked child, more
/// threads can crash. A small call would end before the threads woke, and would leave them spinning on the cores that
/// the model needs next.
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

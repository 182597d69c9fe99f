#pragma once

/// Keeps a process usable after fork(), which Python's multiprocessing calls. A child inherits OpenMP's record of its
/// worker threads, but not the threads. Linking this file installs the handlers.
namespace incompat::detail {

/// Stands around each call that BLAS may run on several threads. In a forked child where that would crash, it holds
/// the calling thread to one, and elsewhere it does nothing.
class BlasScope {
 public:
  BlasScope();
  BlasScope(const BlasScope&) = delete;
  BlasScope& operator=(const BlasScope&) = delete;
  ~BlasScope();

 private:
  int threads_to_restore_ = 0;
};

}  // namespace incompat::detail

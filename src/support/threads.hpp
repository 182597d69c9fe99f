/// The threads of our own arithmetic.
#pragma once

#include <cstddef>

namespace incompat::detail {

/// The number of threads in this thread's parallel loops. No result of ours depends on it.
[[nodiscard]] int threads();
void set_threads(int count);

/// Sets that number while it lives.
class ThreadScope {
 public:
  explicit ThreadScope(int count) : to_restore_(threads()) { set_threads(count); }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope() { set_threads(to_restore_); }

 private:
  int to_restore_;
};

/// BLAS's rounding does depend on its threads. A worker uses this to keep the number that the calling thread has.
void set_threads_for_blas(int count);

/// LLVM's OpenMP keeps this thread's helpers spinning for a fifth of a second after each parallel loop. While this
/// lives they sleep at once, and leave their cores to other threads.
class WithoutSpinning {
 public:
  WithoutSpinning();
  WithoutSpinning(const WithoutSpinning&) = delete;
  WithoutSpinning& operator=(const WithoutSpinning&) = delete;
  ~WithoutSpinning();

 private:
  int milliseconds_to_restore_ = 0;
};

/// Wraps each BLAS call, and limits it to one thread in two cases. In a forked child, more threads can crash. A short
/// call would leave them spinning on the cores that the model and the other inputs need next.
class BlasScope {
 public:
  explicit BlasScope(std::ptrdiff_t multiplications);
  BlasScope(const BlasScope&) = delete;
  BlasScope& operator=(const BlasScope&) = delete;
  ~BlasScope();

  /// A product with a vector waits for memory, so each of its multiplications takes about this many times as long.
  static constexpr std::ptrdiff_t kForVector = 16;

 private:
  ThreadScope threads_;
  int mkl_threads_to_restore_;
};

/// Holds OpenMP and BLAS to one thread, and with them a runtime that uses the same.
struct OneThread : BlasScope {
  OneThread() : BlasScope(0) {}
};

}  // namespace incompat::detail

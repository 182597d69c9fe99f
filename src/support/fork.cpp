#include "support/fork.hpp"

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>

// Only LLVM's and Intel's runtimes define this. Conda loads them under the name of GCC's, so the compiler cannot tell
// which one will run.
extern "C" [[gnu::weak]] int kmp_get_blocktime();  // NOLINT(readability-redundant-declaration): this one is weak

namespace incompat::detail {
namespace {

/// Written only in a new child, which has one thread.
bool blas_locks_are_stale = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

bool runtime_restarts_in_child() { return kmp_get_blocktime != nullptr; }

/// It is looked up and not linked, since the runtime may be one that PyTorch loaded, and older than this function.
auto* find_pause() noexcept {
  void* runtime = ::dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<int (*)(int)>(::dlsym(runtime != nullptr ? runtime : RTLD_DEFAULT, "omp_pause_resource_all"));
}

auto* const kPause = find_pause();  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): a function

/// GCC's runtime would wait for ever on workers that the child lacks. Once they are dismissed, parent and child each
/// start their own when they next need them.
void before_fork() {
  constexpr int kSoftly = 1;
  if (!runtime_restarts_in_child() && kPause != nullptr) kPause(kSoftly);
}

/// LLVM's runtime starts afresh by itself, and in doing so forgets every lock. OpenBLAS still holds one, which it uses
/// only when it has several threads.
void in_child() {
  blas_locks_are_stale = runtime_restarts_in_child();
  if (!runtime_restarts_in_child() && kPause == nullptr) omp_set_num_threads(1);  // it then needs no workers
}

[[maybe_unused]] const int kInstalled = pthread_atfork(before_fork, nullptr, in_child);

}  // namespace

BlasScope::BlasScope(std::optional<std::ptrdiff_t> multiplications) {
  constexpr std::ptrdiff_t kWorthThreads = 10'000'000;  // about a millisecond
  if (!blas_locks_are_stale && multiplications.value_or(kWorthThreads) >= kWorthThreads) return;
  threads_to_restore_ = omp_get_max_threads();
  omp_set_num_threads(1);
}

BlasScope::~BlasScope() {
  if (threads_to_restore_ > 0) omp_set_num_threads(threads_to_restore_);
}

}  // namespace incompat::detail

#else

incompat::detail::BlasScope::BlasScope(std::optional<std::ptrdiff_t> /*multiplications*/) {}
incompat::detail::BlasScope::~BlasScope() = default;

#endif

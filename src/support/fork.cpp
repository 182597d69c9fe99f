#include "support/fork.hpp"

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>

#include <cstdlib>

// Only LLVM's and Intel's runtimes define these. Conda loads them under the name of GCC's, so the compiler cannot tell
// which one will run. A process may also hold both kinds.
// NOLINTBEGIN(readability-redundant-declaration): these are weak
extern "C" [[gnu::weak]] int kmp_get_blocktime();
extern "C" [[gnu::weak]] void kmp_set_defaults(const char*);
// NOLINTEND(readability-redundant-declaration)

namespace incompat::detail {
namespace {

/// Written only in a new child, which has one thread.
bool has_stale_locks = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

bool has_llvm_runtime() noexcept { return kmp_get_blocktime != nullptr; }

/// LLVM's runtime starts afresh in a child unless this variable forbids it, and importing scikit-learn sets it.
bool llvm_runtime_restarts() noexcept {
  if (!has_llvm_runtime()) return false;
  kmp_get_blocktime();  // starts the runtime, so that it reads the variable now and its handlers run before ours
  return std::getenv("KMP_INIT_AT_FORK") == nullptr;  // NOLINT(concurrency-mt-unsafe): while the library loads
}

/// The pause function is looked up and not linked, since PyTorch may have loaded a runtime that is too old to have it.
auto* find_pause_of_gcc_runtime() noexcept {
  void* loaded = ::dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* runtime = loaded != nullptr ? loaded : RTLD_DEFAULT;
  const bool is_gccs = ::dlsym(runtime, "kmp_get_blocktime") == nullptr;
  return reinterpret_cast<int (*)(int)>(is_gccs ? ::dlsym(runtime, "omp_pause_resource_all") : nullptr);
}

const bool kLlvmRestarts = llvm_runtime_restarts();
auto* const kPause = find_pause_of_gcc_runtime();  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// GCC's runtime would wait for ever on workers that the child lacks. Once they are dismissed, parent and child each
/// start their own when they next need them.
void before_fork() {
  constexpr int kSoftly = 1;
  if (kPause != nullptr) kPause(kSoftly);
}

/// A runtime that was neither paused nor restarted is held to one thread, so that it needs no workers.
void in_child() {
  // In restarting, LLVM's forgets every lock. OpenBLAS still holds one, which it uses only when it has several threads.
  has_stale_locks = has_llvm_runtime();
  // Unlike omp_set_num_threads, this holds for new threads too.
  if (has_llvm_runtime() && !kLlvmRestarts) kmp_set_defaults("OMP_NUM_THREADS=1");
  if (!has_llvm_runtime() && kPause == nullptr) omp_set_num_threads(1);
}

[[maybe_unused]] const int kInstalled = pthread_atfork(before_fork, nullptr, in_child);

}  // namespace

bool blas_locks_are_stale() { return has_stale_locks; }

}  // namespace incompat::detail

#else

bool incompat::detail::blas_locks_are_stale() { return false; }

#endif

#include "support/threads.hpp"

#include "support/fork.hpp"

#include <dlfcn.h>

#ifdef _OPENMP
#include <omp.h>
#endif

// Only LLVM's and Intel's runtimes define these.
// NOLINTBEGIN(readability-redundant-declaration): these are weak
extern "C" [[gnu::weak]] int kmp_get_blocktime();
extern "C" [[gnu::weak]] void kmp_set_blocktime(int);
// NOLINTEND(readability-redundant-declaration)

namespace incompat::detail {
namespace {

thread_local int threads_for_blas = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

int threads_for(std::ptrdiff_t multiplications) {
  constexpr std::ptrdiff_t kWorthThreads = 1'000'000'000;  // some hundredths of a second
  if (multiplications < kWorthThreads || blas_locks_are_stale()) return 1;
  return threads_for_blas > 0 ? threads_for_blas : threads();
}

/// If PyTorch was loaded first, its MKL serves our calls. PyTorch gives that a count of its own, which hides OpenMP's.
/// Returns the count that this thread had.
int exchange_mkl_threads(int count) {
  static auto* const set = reinterpret_cast<int (*)(int)>(::dlsym(RTLD_DEFAULT, "MKL_Set_Num_Threads_Local"));
  return set != nullptr ? set(count) : 0;
}

}  // namespace

#ifdef _OPENMP
int threads() { return omp_get_max_threads(); }
void set_threads(int count) { omp_set_num_threads(count); }
#else
int threads() { return 1; }
void set_threads(int /*count*/) {}
#endif

void set_threads_for_blas(int count) { threads_for_blas = count; }

WithoutSpinning::WithoutSpinning() {
  if (kmp_get_blocktime == nullptr) return;
  milliseconds_to_restore_ = kmp_get_blocktime();
  kmp_set_blocktime(0);
}

WithoutSpinning::~WithoutSpinning() {
  if (kmp_set_blocktime != nullptr) kmp_set_blocktime(milliseconds_to_restore_);
}

BlasScope::BlasScope(std::ptrdiff_t multiplications)
    : threads_(threads_for(multiplications)), mkl_threads_to_restore_(exchange_mkl_threads(threads())) {}

BlasScope::~BlasScope() { exchange_mkl_threads(mkl_threads_to_restore_); }

}  // namespace incompat::detail

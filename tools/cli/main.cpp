#include <unistd.h>

#include <csignal>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cluster.hpp"
#include "host.hpp"

namespace {

/// Each batch frees and takes the same large blocks. By default they go back to the system every time, and the page
/// faults cost a tenth of the run.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 1 << 27);  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  mallopt(M_TRIM_THRESHOLD, 1 << 29);  // NOLINT(concurrency-mt-unsafe)
#endif
}

/// Every file is replaced in one step, so stopping at any moment is safe.
extern "C" void on_interrupt(int number) {
  constexpr std::string_view kMessage =
      "\nincompat: interrupted. Finished inputs are kept; the same command resumes.\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

int main(int count, char** words) {
  keep_freed_memory();
  std::signal(SIGINT, on_interrupt);
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an error like a full disk
  incompat::cli::NativeHost host;
  const int status = incompat::tool::run({words + 1, words + count}, host);
  incompat::cli::cluster::leave(status);
  return status;
}

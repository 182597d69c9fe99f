// Settings of the whole process. The tool may change them, but the library must leave them to its host.
#include <unistd.h>

#include <csignal>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "incompat/tool/tool.hpp"

namespace incompat::tool {
namespace {

/// Each batch frees and takes the same large blocks. By default they go back to the system every time, and the page
/// faults cost a tenth of the run.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 1 << 27);  // NOLINT(concurrency-mt-unsafe): no other thread has started
  mallopt(M_TRIM_THRESHOLD, 1 << 29);  // NOLINT(concurrency-mt-unsafe)
#endif
}

/// Every file is replaced in one step, so stopping at any moment is safe.
extern "C" void stop_on_interrupt(int number) {
  constexpr std::string_view kMessage =
      "\nincompat: interrupted. Finished inputs are kept; the same command resumes.\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void take_over_process() {
  keep_freed_memory();
  std::signal(SIGINT, stop_on_interrupt);
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an error like a full disk
  std::signal(SIGPIPE, SIG_DFL);  // Python ignores it, so that `| head` would end in an error
}

}  // namespace incompat::tool

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cluster.hpp"
#include "commands.hpp"
#include "support/text.hpp"

namespace {

using namespace incompat;       // NOLINT(google-build-using-namespace): this is its program
using namespace incompat::cli;  // NOLINT(google-build-using-namespace)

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

int fail(int status, std::string_view message) {
  std::fputs(fmt::format("incompat: {}\n", detail::printable(message)).c_str(), stderr);
  return status;
}

int run(int count, char** words) {
  try {
    Arguments arguments;
    if (const auto status = parse(count, words, arguments)) return *status;
    const std::map<std::string, int (*)(const Arguments&)> commands{
        {"demo", run_demo},         {"report", run_report}, {"analyze", run_analyze}, {"explain", run_explain},
        {"evaluate", run_evaluate}, {"merge", run_merge},   {"hsic", run_hsic}};
    const int status = commands.at(arguments.command)(arguments);
    return std::fflush(stdout) == 0 ? status : fail(1, "cannot write to standard output.");
  } catch (const InvalidInput& error) {
    return fail(2, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory. Use a smaller --batch, or fewer features or draws.");
  } catch (const std::system_error& error) {
    return fail(1, fmt::format("{}. Nothing that was finished is lost; run the command again once that is mended.",
                               error.what()));
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}

}  // namespace

int main(int count, char** words) {
  keep_freed_memory();
  std::signal(SIGINT, on_interrupt);
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an error like a full disk
  const int status = run(count, words);
  cluster::leave(status);
  return status;
}

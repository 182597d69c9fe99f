// The tool without runtimes. Loading LibTorch takes half a second, which only a command with a model should pay.
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "incompat/tool/tool.hpp"
#include "support/require.hpp"

namespace {

/// Runs the command again in incompat-runtimes as soon as it needs a model or MPI. It has written nothing by then.
class DelegatingHost final : public incompat::tool::Host {
 public:
  explicit DelegatingHost(char** words) : words_(words) {}

  std::unique_ptr<incompat::Model> load_model(const std::filesystem::path& /*file*/,
                                              const incompat::RuntimeOptions& /*options*/) override {
    hand_over();
  }

  incompat::Share join_cluster() override { hand_over(); }

 private:
  [[noreturn]] void hand_over() const {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("incompat-runtimes");
    ::execv(program.c_str(), words_);
    incompat::detail::refuse("cannot run {}, which loads models: {}. Keep the two programs in one folder.",
                             program.string(), std::generic_category().message(errno));
  }

  char** words_;
};

}  // namespace

int main(int count, char** words) {
  incompat::tool::take_over_process();
  DelegatingHost host(words);
  return incompat::tool::run({words + 1, words + count}, host);
}

/// The command line as a call. Whatever hosts it loads the models and knows the cluster. Link incompat::tool.
///
///     class MyHost final : public tool::Host {
///       std::unique_ptr<Model> load_model(const std::filesystem::path& file, const RuntimeOptions& options) override {
///         return load_torchscript(file, options);
///       }
///     };
///
///     MyHost host;
///     return tool::run({"report", "--model", "model.pt", "--input", "cat.png", "--out", "out"}, host);
#pragma once

#include "incompat/model/runtime_options.hpp"
#include "incompat/study/options.hpp"

namespace incompat::tool {

class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  [[nodiscard]] virtual std::unique_ptr<Model> load_model(const std::filesystem::path& file,
                                                          const RuntimeOptions& options) = 0;

  /// The digit classifier that `demo` reports on. By default there is none.
  [[nodiscard]] virtual std::unique_ptr<Model> demo_model(const RuntimeOptions& options);

  /// This process's place among those that make one report together. It is asked before the model is loaded.
  [[nodiscard]] virtual Share join_cluster() { return {}; }

  /// Returns when all of them have called it.
  virtual void wait_for_all() {}
};

/// Runs one command, given without the program's name. It prints to stdout and stderr, throws nothing, and returns the
/// exit status.
[[nodiscard]] int run(const std::vector<std::string>& arguments, Host& host);

}  // namespace incompat::tool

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
#include "incompat/run/report.hpp"

namespace incompat::tool {

/// Questions for a language model, in JSON Lines files.
struct Questions {
  std::filesystem::path model;  ///< its name or its folder
  std::vector<std::filesystem::path> files;
  std::string encoding{};
  std::string prompt_template{};  ///< these two are empty for the defaults
  std::string removal{};
};

/// Inputs that are games. An input needs only its name, and values that differ where the games do.
struct GameInputs {
  ModelInfo model;
  std::vector<InputSource> inputs;
  GameMaker games;
};

class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  [[nodiscard]] virtual std::unique_ptr<Model> load_model(const std::filesystem::path& file,
                                                          const RuntimeOptions& options) = 0;

  /// Makes a game of each question. By default that is refused.
  [[nodiscard]] virtual GameInputs load_questions(const Questions& questions, const RuntimeOptions& options);

  /// For the command `export`, which by default is refused. `size` is empty, one side, or a height and a width.
  virtual void export_model(const std::string& name, const std::filesystem::path& file, const Shape& size);

  /// This process's place among those that make one report together. It is asked before the model is loaded.
  /// Where the host knows of none, processes that mpirun or srun started meet through the output folder.
  [[nodiscard]] virtual Share join_cluster() { return {}; }

  /// Returns when all of them have called it.
  virtual void wait_for_all() {}
};

/// Runs one command, given without the program's name. It prints to stdout and stderr, throws nothing, and returns the
/// exit status.
[[nodiscard]] int run(const std::vector<std::string>& arguments, Host& host);

/// For a program that is the tool and nothing else: sets the allocator, and lets Ctrl-C end the process at once.
void take_over_process();

}  // namespace incompat::tool

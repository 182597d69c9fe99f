// The command line, with the package as its host.
#include "incompat/tool/tool.hpp"

#include "common.hpp"

namespace incompat::python {
namespace {

/// Calls the Host of _command.py.
class PythonHost final : public tool::Host {
 public:
  explicit PythonHost(nb::object host) : host_(std::move(host)) {}

  std::unique_ptr<Model> load_model(const std::filesystem::path& file, const RuntimeOptions& options) override {
    return in_python([&] {
      const nb::object loaded = host_.attr("load")(file, RuntimeOptions(options));
      return model_of(loaded[0], nb::cast<std::string>(loaded[1]), nb::cast<std::string>(loaded[2]));
    });
  }

  tool::GameInputs load_questions(const tool::Questions& questions, const RuntimeOptions& options) override {
    return in_python([&] {
      const nb::object loaded =
          host_.attr("questions")(questions.model, questions.files, questions.encoding, questions.prompt_template,
                                  questions.removal, RuntimeOptions(options));
      const auto game_named = from_python(nb::cast<std::function<std::shared_ptr<Game>(std::string)>>(loaded[2]));
      return tool::GameInputs{nb::cast<ModelInfo>(loaded[0]), nb::cast<std::vector<InputSource>>(loaded[1]),
                              [game_named](const Example& example) { return game_named(example.input.name); }};
    });
  }

  void export_model(const std::string& name, const std::filesystem::path& file, const Shape& size) override {
    try {
      in_python([&] { host_.attr("export")(std::filesystem::path(name), file, size); });
    } catch (const nb::python_error& error) {
      const nb::gil_scoped_acquire gil;
      if (!error.matches(PyExc_OSError)) throw;
      throw std::runtime_error(nb::str(error.value()).c_str());  // a full disk needs no traceback
    }
  }

 private:
  nb::object host_;
};

}  // namespace

void bind_tool(nb::module_& module) {
  // The words come as bytes, since a file's name need not be text.
  module.def("run_tool", [](const std::vector<nb::bytes>& words, nb::object host) {
    std::vector<std::string> arguments;
    arguments.reserve(words.size());
    for (const nb::bytes& word : words) arguments.emplace_back(word.c_str(), word.size());
    tool::take_over_process();
    spelling() = as_flag;
    PythonHost hosted(std::move(host));
    const nb::gil_scoped_release for_workers;
    return tool::run(arguments, hosted);
  });
}

}  // namespace incompat::python

#include "tool/subjects.hpp"

#include "games/labels.hpp"
#include "games/table_game.hpp"
#include "io/file.hpp"
#include "run/calls.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

/// Every file is read at once, so that a bad one is refused before any work, and again in its turn, so that memory
/// stays flat.
GameInputs tables_in(const std::vector<std::string>& paths) {
  GameInputs tables{.model = model_of_tables()};
  std::map<std::string, int> stems;
  for (const std::filesystem::path path : paths) ++stems[path.stem().string()];
  std::map<std::string, std::filesystem::path> files;
  for (const std::filesystem::path path : paths) {
    const std::string name = as_utf8((stems.at(path.stem().string()) > 1 ? path : path.stem()).string());
    require(files.emplace(name, path).second, "{} is given twice. Leave one out.", path.string());
    const std::string hash = table_game(read_game_table(path))->fingerprint();
    const Vector marks = Vector::NullaryExpr(std::ssize(hash), [&](Index i) { return static_cast<double>(hash[i]); });
    tables.inputs.push_back(
        {name, [=] { return Input{.name = name, .shape = {marks.size()}, .values = marks, .file = path}; }, path});
  }
  tables.games = [files](const Example& example) { return table_game(read_game_table(files.at(example.input.name))); };
  return tables;
}

void refuse_flags_of_tensors(const Arguments& arguments, const ReportOptions& options, std::string_view subject) {
  std::vector<std::string> flags;
  for (const auto& [name, value] : options.recorded) {
    if (name != "encoding") flags.push_back(name == "label_columns" ? "label-column" : name);
  }
  if (options.probe.baseline != ProbeOptions().baseline) flags.emplace_back("baseline");
  if (!arguments.background.empty()) flags.emplace_back("background");
  if (!arguments.box.empty()) flags.emplace_back("box");
  if (!flags.empty()) refuse("--{} does not apply to {}. Leave it out.", flags[0], subject);
  require(options.probe.features.empty() || !extension_of(options.probe.features).empty(),
          "--features {} does not apply to {}. Give a file of labels, or leave it out.", options.probe.features,
          subject);
}

}  // namespace

GameInputs Host::load_questions(const Questions& /*questions*/, const RuntimeOptions& /*options*/) {
  refuse("only the Python package runs language models. Install it, and give the same flags to: python -m incompat");
}

Subjects::Subjects(const Arguments& arguments, Host& host, const RuntimeOptions& runtime, ReportOptions& options) {
  const std::vector<std::filesystem::path> paths(arguments.paths.begin(), arguments.paths.end());
  const auto holds_questions = [](const std::filesystem::path& path) { return extension_of(path) == ".jsonl"; };
  const bool are_tables = !arguments.games.empty();
  const bool are_questions = std::ranges::any_of(paths, holds_questions);
  require(!are_tables || (arguments.model.empty() && paths.empty()),
          "--game takes the place of both --model and --input. Leave those out.");
  require(are_tables || !arguments.model.empty(), "--model is required, or else --game.");
  require(are_tables || !paths.empty(), "--input is required beside --model.");
  require(are_questions || (arguments.prompt_template.empty() && arguments.removal.empty()),
          "--template and --removal apply to questions in a .jsonl file. Leave them out.");
  if (!are_tables && !are_questions) {
    model_ = host.load_model(arguments.model, runtime);
    given_.inputs = find_inputs(paths, *model_, input_options(arguments, model_->info()));
    complete_for(*model_, arguments, options);
    return;
  }

  refuse_flags_of_tensors(arguments, options, are_tables ? "a game's table" : "a language model's questions");
  if (are_tables) {
    given_ = tables_in(arguments.games);
  } else {
    require(std::ranges::all_of(paths, holds_questions),
            "questions cannot be mixed with other inputs. Give .jsonl files alone.");
    given_ = host.load_questions(
        {arguments.model, paths, arguments.encoding, arguments.prompt_template, arguments.removal}, runtime);
    options.analysis.files_read.insert(options.analysis.files_read.end(), paths.begin(), paths.end());
    if (!arguments.prompt_template.empty()) options.recorded["template"] = arguments.prompt_template;
    if (!arguments.removal.empty() && arguments.removal != "delete") options.recorded["removal"] = arguments.removal;
  }
  if (!arguments.target.empty()) options.probe.target = class_in(arguments.target, {});
  if (!options.probe.features.empty()) options.probe.labels = read_labels(options.probe.features, arguments.encoding);
}

Report Subjects::report(const ReportOptions& options) const {
  return model_ ? incompat::report(*model_, inputs(), options)
                : report_on_games(given_.games, inputs(), options, info());
}

Probe Subjects::probe_on_only_input(const std::string& path, const ProbeOptions& options) const {
  require(inputs().size() == 1, "{} holds {} inputs, and one is needed. Save it on its own, or use `report`.", path,
          inputs().size());
  Input input = inputs()[0].load();
  return model_ ? Probe(*model_, std::move(input), options) : Probe(given_.games({std::move(input)}), options);
}

}  // namespace incompat::tool

/// The whole job: from a model and its inputs to a report, and from a report to text, a page and a folder.
///
///     const Report result = report(*model, find_inputs({"images"}, *model), {.folder = "run", .write_pages = true});
///     std::cout << summary_text(result);
///     const double index = result.input(0).pair("deletion_infidelity", "sparsity").relative_index;
#pragma once

#include <filesystem>

#include "incompat/study/options.hpp"
#include "incompat/study/summary.hpp"

namespace incompat {

namespace detail {
struct ReportState;
}

/// The findings on one input or a data set. It holds the summary, and reads each input's result when that is asked for.
/// If the report lives in a folder, and a later run has replaced that result, the reading throws InvalidInput.
class Report {
 public:
  /// How many inputs were studied.
  [[nodiscard]] Index size() const;

  /// By position among those, or by name.
  [[nodiscard]] InputResult input(Index position) const;
  [[nodiscard]] InputResult input(const std::string& name) const;

  [[nodiscard]] const Summary& summary() const;

  /// Inputs that could not be studied, and shards that are missing; and how many those are.
  [[nodiscard]] const std::vector<Failure>& failed() const;
  [[nodiscard]] Index failures() const;

  /// On the run as a whole, such as what could not be checked when it was resumed.
  [[nodiscard]] const std::vector<Notice>& notices() const;

  /// The text of report.json. docs/files.md lists the keys.
  [[nodiscard]] std::string json() const;

  /// An array by the relative path that the JSON gives for it.
  [[nodiscard]] Array array(const std::string& path) const;

  /// For the library's own use.
  explicit Report(std::shared_ptr<const detail::ReportState> state) : state_(std::move(state)) {}
  [[nodiscard]] const detail::ReportState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::ReportState> state_;
};

/// Samples the metrics, runs the methods, and analyses every pair, for each input. An input that fails is recorded
/// and the others go on; InvalidInput is thrown when all fail.
[[nodiscard]] Report report(Model& model, const std::vector<InputSource>& inputs, const ReportOptions& options = {});
[[nodiscard]] Report report(Model& model, const Input& input, const ReportOptions& options = {});
[[nodiscard]] Report report(Model& model, ExampleStream& examples, const ReportOptions& options = {});

/// Makes the game for one example. The example's input needs no values, unless the game reads them.
using GameMaker = std::function<std::shared_ptr<Game>(const Example&)>;

/// The same on games of your own: one, or one for each example. `model` names what they all play, for a run folder.
[[nodiscard]] Report report(const std::shared_ptr<Game>& game, const ReportOptions& options = {});
[[nodiscard]] Report report(const GameMaker& games, ExampleStream& examples, const ReportOptions& options = {},
                            const ModelInfo& model = {});

struct NamedForm {
  std::string name;
  SampledForm form;
};

/// The same analysis on forms that are already there.
[[nodiscard]] Report analyze(const std::vector<NamedForm>& forms, const AnalysisOptions& options = {});

struct MergeOptions {
  bool partial = false;  ///< report what is missing as failures, and do not refuse
};

/// One report from run folders that were made with the same settings. An input that is in two counts once. With one
/// folder, this opens it.
[[nodiscard]] Report merge(const std::vector<std::filesystem::path>& folders, const MergeOptions& options = {});

/// The findings as text for a terminal.
[[nodiscard]] std::string summary_text(const Report& report);

/// The table for a paper, as a tabular that needs no package: these scores, or all of them.
[[nodiscard]] std::string latex(const Report& report, const std::vector<std::string>& scores = {});

/// One HTML page that needs no network.
[[nodiscard]] std::string page(const Report& report);

/// Writes report.json, report.html and paper/ into the folder, and the report's arrays if they are not there yet. Each
/// file is replaced atomically. A folder that holds a run with other settings is refused, unless `overwrite` is set.
void write_report(const Report& report, const std::filesystem::path& folder, bool overwrite = false);

}  // namespace incompat

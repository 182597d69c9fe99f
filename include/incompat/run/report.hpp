/// Makes a report from a model and its inputs, and writes it as text, as a page or into a folder.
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
  /// Returns the number of inputs that were studied.
  [[nodiscard]] Index size() const;

  /// These return one input's result, by its position among the studied inputs or by its name.
  [[nodiscard]] InputResult input(Index position) const;
  [[nodiscard]] InputResult input(const std::string& name) const;

  [[nodiscard]] const Summary& summary() const;

  /// `failed` lists the inputs that could not be studied and the missing shards, and `failures` counts them.
  [[nodiscard]] const std::vector<Failure>& failed() const;
  [[nodiscard]] Index failures() const;

  /// Returns the notices about the whole run, such as what could not be checked when it was resumed.
  [[nodiscard]] const std::vector<Notice>& notices() const;

  /// Returns the text of report.json. docs/files.md lists the keys.
  [[nodiscard]] std::string json() const;

  /// Returns an array, given the relative path that the JSON has for it.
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

/// These report on games of your own: a single game, or one for each example. `model` identifies the model behind the
/// games, so that a run folder is not resumed with another.
[[nodiscard]] Report report(const std::shared_ptr<Game>& game, const ReportOptions& options = {});
[[nodiscard]] Report report(const GameMaker& games, ExampleStream& examples, const ReportOptions& options = {},
                            const ModelInfo& model = {});

struct NamedForm {
  std::string name;
  SampledForm form;
};

/// Analyses every pair of given forms, without a model.
[[nodiscard]] Report analyze(const std::vector<NamedForm>& forms, const AnalysisOptions& options = {});

struct MergeOptions {
  bool partial = false;  ///< lists missing shards and inputs as failures instead of throwing
};

/// Joins run folders that were made with the same settings into one report. An input that is in two counts once. Given
/// a single folder, it opens that folder's report.
[[nodiscard]] Report merge(const std::vector<std::filesystem::path>& folders, const MergeOptions& options = {});

/// Returns the findings as text for a terminal.
[[nodiscard]] std::string summary_text(const Report& report);

/// Returns a LaTeX tabular of these scores, or of all scores if none is named. It needs no LaTeX package.
[[nodiscard]] std::string latex(const Report& report, const std::vector<std::string>& scores = {});

/// Returns the report as one HTML page that needs no network.
[[nodiscard]] std::string page(const Report& report);

/// Writes report.json, report.html and paper/ into the folder, and the report's arrays if they are not there yet. Each
/// file is replaced atomically. A folder that holds a run with other settings is refused, unless `overwrite` is set.
void write_report(const Report& report, const std::filesystem::path& folder, bool overwrite = false);

}  // namespace incompat

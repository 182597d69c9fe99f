#pragma once

#include <filesystem>

#include "incompat/metrics/metrics.hpp"

namespace incompat {

namespace detail {
struct ReportState;
}

/// The findings on one input or a data set, with the arrays that they refer to. docs/files.md lists the keys.
class Report {
 public:
  /// The text of report.json.
  [[nodiscard]] std::string json() const;

  /// An array by the relative path that the JSON gives for it.
  [[nodiscard]] Array array(const std::string& path) const;

  /// Inputs that could not be studied, or are in missing shards. The JSON lists them under "failures".
  [[nodiscard]] Index failures() const;

  /// For the library's own use.
  explicit Report(std::shared_ptr<const detail::ReportState> state) : state_(std::move(state)) {}
  [[nodiscard]] const detail::ReportState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::ReportState> state_;
};

/// A user's own attribution: an array, or else a file. With several inputs, its first axis lists them.
struct GivenAttribution {
  std::string name;
  std::optional<Array> map{};
  std::filesystem::path file{};
  std::string pool = "sum";  ///< or mean, or abs
};

struct AnalysisOptions {
  std::vector<GivenAttribution> attributions{};

  /// A conflict is negligible when its relative and pattern indices are both under this.
  double negligible = 0.02;

  /// By metric, on the forms as given; a metric that is not named has weight 0. They choose the joint optimum and the
  /// mixture, which otherwise weigh all metrics alike. Only with them does the report name an overall winner.
  std::map<std::string, double> weights{};

  std::string command{};  ///< that repeats the run; it is only recorded
};

struct Progress {
  std::string input;
  std::string stage;
  Index inputs_done = 0;
  Index inputs = 0;
  double fraction = 0;
  std::optional<double> seconds_left{};
};

/// Every count-th input, from the index-th on. Indices may run from 0 or from 1.
struct Share {
  Index index = 0;
  Index count = 1;
};

struct ReportOptions {
  ProbeOptions probe{};
  AnalysisOptions analysis{};
  std::vector<std::string> metrics{"deletion_infidelity", "insertion_infidelity", "sensitivity", "sparsity"};

  /// When empty: gradient_input, integrated_gradients, smoothgrad, gradcam, occlusion, hsic and the two controls,
  /// without those that the model cannot support.
  std::optional<std::vector<std::string>> methods{};
  std::vector<std::string> scores{};
  std::vector<Index> targets{};  ///< one for each input, in place of probe.target

  /// These can be named in `metrics`.
  std::map<std::string, std::function<SampledForm(Probe&)>> own_metrics{};

  Index samples = 1024;

  /// Draws more, up to `max_samples` for each metric, until every interval on a relative index is at most this wide.
  std::optional<double> tolerance{};
  Index max_samples = 16384;

  std::string sweep{};             ///< "p=0.1,0.2,0.5" or "grid=4,7,14": repeats the pairs at each value
  double mixture_sensitivity = 0;  ///< the weight of the mixture's own sensitivity in what it minimises
  bool compare = true;             ///< false only scores the attributions: no pairs, and no optima to take away
  bool save_forms = false;

  /// Each finished input is saved here at once, and found again by the same call. A folder that was made with other
  /// settings is refused, unless `overwrite` is set. Without a folder the report is kept in memory.
  std::filesystem::path folder{};
  bool overwrite = false;

  /// This run's part of the inputs, for `merge` to join with the others.
  Share shard{};

  /// Processes that make one report in one folder together. Each passes its own index, from 0, and a function that
  /// returns when all have called it.
  Share worker{};
  std::function<void()> wait_for_all{};

  std::map<std::string, std::string> recorded{};  ///< more settings, which a resumed run must match too

  /// May throw to stop the run.
  std::function<void(const Progress&)> on_progress{};
};

/// Samples the metrics, runs the methods, and analyses every pair, for each input. An input that fails is recorded
/// and the others go on; InvalidInput is thrown when all fail.
[[nodiscard]] Report report(Model& model, const std::vector<InputSource>& inputs, const ReportOptions& options = {});
[[nodiscard]] Report report(Model& model, const Input& input, const ReportOptions& options = {});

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

}  // namespace incompat

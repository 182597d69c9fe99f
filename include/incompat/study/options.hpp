/// What a report is asked to do. Every field has a default.
///
///     const ReportOptions options{.probe = {.features = "grid:4"},
///                                 .methods = {{"occlusion", "hsic:samples=200"}},
///                                 .scores = {"deletion_auc"},
///                                 .folder = "run"};
#pragma once

#include "incompat/inputs/examples.hpp"
#include "incompat/metrics/registry.hpp"

namespace incompat {

struct AnalysisOptions {
  std::vector<GivenAttribution> attributions{};

  /// Scores are compatible when their joint share is within this of 1. A conflict between metrics is negligible when
  /// theirs is, and its relative and pattern indices are both under it.
  double negligible = 0.02;

  /// By metric, on the forms as given; a metric that is not named has weight 0. They choose the joint optimum and the
  /// mixture, which otherwise weigh all metrics alike. Only with them does the report name an overall winner.
  std::map<std::string, double> weights{};

  std::string command{};  ///< that repeats the run; it is only recorded

  /// Files that the forms or other arguments were read from. Writing the report never replaces or removes them.
  std::vector<std::filesystem::path> files_read{};

  bool save_modes = false;  ///< each pair's mode vectors become arrays of the report

  /// For `analyze`: every attribution is held to this sum, as `ReportOptions::complete` does for a model.
  std::optional<double> total{};
};

struct Progress {
  std::string input;
  std::string stage;
  Index inputs_done = 0;
  Index inputs = 0;  ///< 0 for a stream of unknown length
  double fraction = 0;
  std::optional<double> seconds_left{};

  /// What is planned for this input, at most about, in forward passes. A pass with a gradient counts as four.
  double passes = 0;
};

/// Every count-th input, from the index-th on. Indices may run from 0 or from 1.
struct Share {
  Index index = 0;
  Index count = 1;
};

/// How the best order of the features is sought, for each input.
struct Search {
  Index passes = 2048;  ///< it enumerates when all masks fit; 0 turns it off
  bool exact = false;   ///< always enumerates, for up to 24 features that are not inert
};

struct ReportOptions {
  ProbeOptions probe{};
  AnalysisOptions analysis{};
  std::vector<std::string> metrics{"deletion_infidelity", "insertion_infidelity", "sensitivity", "sparsity"};

  /// When empty: gradient_input, integrated_gradients, smoothgrad, gradcam, occlusion, hsic and the two controls,
  /// without those that the model cannot support.
  std::optional<std::vector<std::string>> methods{};

  /// When empty, beside the default metrics: deletion_auc, insertion_auc, deletion_correlation and
  /// insertion_correlation. {"none"} is none, here as for the metrics. A metric that is named here is traded off too.
  std::vector<std::string> scores{};
  std::vector<Index> targets{};  ///< one for each input, in place of probe.target

  Index samples = 1024;

  /// Draws more, up to `max_samples` for each metric, until every interval on a relative index is at most this wide.
  std::optional<double> tolerance{};
  Index max_samples = 16384;

  /// Repeats the pairs at each value of a metric's option, as in "sigma=0.05,0.1", or on each grid, as in "grid=4,7".
  /// It moves every metric that has the option, unless that metric's text names it.
  std::string sweep{};

  double mixture_sensitivity = 0;  ///< the weight of the mixture's own sensitivity in what it minimises
  bool compare = true;  ///< false only scores the attributions: no search, no pairs, and no optima to take away
  bool save_forms = false;

  /// Each finished input is saved here at once, and found again by the same call. A folder that was made with other
  /// settings, another model or other functions of yours is refused, unless `overwrite` is set; its results then stay
  /// until the new ones are complete. Without a folder the report is kept in memory.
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

  /// Where the names in `metrics`, `methods` and `scores` are looked up.
  Registry registry{};

  /// Also writes report.json and report.html into the folder, as `write_report` does.
  bool write_pages = false;

  /// Of the arguments that the report's notices and failures name.
  Spelling spelling = as_flag;

  /// When empty it is the default, or none in a folder that was made by a release without it.
  std::optional<Search> search{};

  std::vector<Notice> notices{};  ///< on how these options were arrived at, for the report to show

  std::optional<GivenRegions> regions{};  ///< a stream may bring its own

  /// These can be named in `scores`.
  std::vector<GivenScore> given_scores{};

  /// Holds every attribution to completeness: it sums to f(input) - f(baseline), and is 0 on inert features. Methods
  /// are shifted evenly to meet that, and a metric's gain is counted from equal shares, and not from zeros.
  bool complete = false;
};

}  // namespace incompat

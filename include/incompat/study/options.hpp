/// The options of a report. Every field has a default.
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

  /// A weight for each metric, applied to its form as given; a metric that is left out has weight 0. The weights choose
  /// the joint optimum and the mixture, which otherwise treat all metrics alike. An overall winner needs weights.
  std::map<std::string, double> weights{};

  std::string command{};  ///< the command line that repeats the run; it is only recorded

  /// Files that the forms or other arguments were read from. Writing the report never replaces or removes them.
  std::vector<std::filesystem::path> files_read{};

  bool save_modes = false;  ///< each pair's mode vectors become arrays of the report

  /// For `analyze` only: constrains every attribution to this sum, as `ReportOptions::complete` does for a model.
  std::optional<double> total{};

  std::string encoding{};  ///< of forms that are read from text files; empty means UTF-8
};

struct Progress {
  std::string input;
  std::string stage;
  Index inputs_done = 0;
  Index inputs = 0;  ///< 0 for a stream of unknown length
  double fraction = 0;
  std::optional<double> seconds_left{};

  /// An upper estimate of this input's work, in forward passes. A pass with a gradient counts as four.
  double passes = 0;
};

/// Selects every count-th input, starting from the index-th. Indices may run from 0 or from 1.
struct Share {
  Index index = 0;
  Index count = 1;
};

/// The budget of each input's search for the best order of the features.
struct Search {
  Index passes = 2048;  ///< if all masks fit, they are enumerated; 0 turns the search off
  bool exact = false;   ///< always enumerates, for up to 24 features that are not inert
};

struct ReportOptions {
  // What is explained.
  ProbeOptions probe{};
  AnalysisOptions analysis{};
  std::vector<Index> targets{};           ///< one for each input, instead of probe.target
  std::optional<GivenRegions> regions{};  ///< for the localisation scores; a stream's examples may carry their own

  // What is compared. In each list of names, {"none"} means an empty list.
  std::vector<std::string> metrics{"deletion_infidelity", "insertion_infidelity", "sensitivity", "sparsity"};

  /// The default is gradient_input, integrated_gradients, smoothgrad, gradcam, occlusion, hsic, kernel_shap and the
  /// three controls, without those that the model cannot support.
  std::optional<std::vector<std::string>> methods{};

  /// With the default metrics, the default is deletion_auc, insertion_auc, deletion_correlation and
  /// insertion_correlation. A metric that is named here takes part in the scores' trade-offs.
  std::vector<std::string> scores{};
  std::vector<GivenScore> given_scores{};  ///< values that were computed elsewhere; name each in `scores` too
  Registry registry{};                     ///< looks up all these names; add your own entries to it

  // How much is computed.
  Index samples = 1024;  ///< the draws of each metric or score whose own `samples` is "auto"

  /// Draws more, up to `max_samples` for each metric, until every interval on a relative index is at most this wide.
  std::optional<double> tolerance{};
  Index max_samples = 16384;
  std::optional<Search> search{};  ///< when empty, the passes are `usual_search_passes` of each input

  /// Repeats the pairs at each value of a metric's option, as in "sigma=0.05,0.1", or on each grid, as in "grid=4,7".
  /// It applies to every metric that has the option, unless that metric's text fixes it.
  std::string sweep{};

  // How attributions are compared.
  double mixture_sensitivity = 0;  ///< the weight of the mixture's own sensitivity in what the mixture minimises
  bool compare = true;             ///< false only scores the attributions, with no search, pairs or optima

  /// Constrains every attribution to sum to f(input) - f(baseline), and to be 0 on inert features. Methods' values are
  /// shifted evenly to meet that, and a metric's gain is measured from equal values instead of from zeros.
  bool complete = false;

  /// The joint bests and the leading methods are scored under this baseline too. "auto" chooses one that is unlike the
  /// run's, and "none" saves those passes.
  std::string other_baseline = "auto";

  // Where the results go.

  /// Each finished input is saved here at once, and the same call resumes from there. With other metrics, methods,
  /// scores or maps, or a larger search, it computes only what is new. A folder that was made with other settings or
  /// another model is refused, unless `overwrite` is set; its results then stay until the new ones are complete.
  /// Without a folder the report is kept in memory.
  std::filesystem::path folder{};
  bool overwrite = false;
  bool write_pages = false;                       ///< also writes report.json and report.html, as `write_report` does
  bool save_forms = false;                        ///< also stores each metric's form
  std::map<std::string, std::string> recorded{};  ///< extra settings, which a resumed run must match too

  // How the inputs are divided.
  Share shard{};  ///< this run's part of the inputs; `merge` joins the shards' folders

  /// For processes that make one report in one folder together. Each passes its own index, from 0, and a barrier that
  /// returns when all have called it.
  Share worker{};
  std::function<void()> wait_for_all{};

  // What the user is told.
  std::function<void(const Progress&)> on_progress{};  ///< may throw to stop the run
  Spelling spelling = as_flag;                         ///< how notices and failures write the names of arguments
  std::vector<Notice> notices{};                       ///< the caller's own, which the report shows with the others

  // Why the scores conflict.

  /// The further passes for causes, regrouping and moves on each input; 0 turns them off. When empty they are at most
  /// `kPartForCauses` of the other passes.
  std::optional<Index> causes{};
  Index merges = 3;  ///< the most that a regrouping makes

  // What a run folder keeps.

  /// Gives each array of each input a file of its own. A run on several inputs otherwise packs them, one .npz for each.
  bool loose_files = false;

  /// A hash of the code of each of your entries, by kind and name, as in "method mine". Stored results of an entry are
  /// made again when its hash changes.
  std::map<std::string, std::string> code_hashes{};

  /// How many inputs are studied at once, each on a thread of its own. The model, a game's masks and your own entries
  /// are still run one call at a time, on the thread that called `report`, and the results are the same. When empty,
  /// inputs are added while the model is idle, up to 8.
  std::optional<Index> workers{};
};

}  // namespace incompat

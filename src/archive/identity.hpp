/// What decides a run's results, apart from its inputs. Two runs share a folder, or are merged, only if theirs agree.
#pragma once

#include <set>

#include "archive/checks.hpp"
#include "incompat/study/options.hpp"

namespace incompat::detail {

/// What format 1 did not store.
struct Provenance {
  std::map<std::string, int> revisions{};      ///< of each entry that runs
  std::set<std::string> users_own{};           ///< those of them that are not built in
  std::map<std::string, std::string> files{};  ///< a hash of each file that an option names
  std::string labels{};                        ///< a hash of the names of the model's classes
};

struct Identity {
  /// `files` are those that the features and the baseline were read from.
  [[nodiscard]] static Identity of_run(const ModelInfo& model, const ReportOptions& options, const Request& request,
                                       std::vector<std::filesystem::path> files);
  [[nodiscard]] static Identity of_analysis(const AnalysisOptions& options, const std::vector<std::string>& forms);

  [[nodiscard]] bool has_model() const { return settings.contains("model"); }
  [[nodiscard]] std::string model_name() const { return settings.value("model", ""); }

  /// Whether a hash of its file or its weights stands for the model. A plain function has only its name.
  [[nodiscard]] bool knows_model() const { return fingerprint.value("model", "") != model_name(); }

  /// Whether its release had no search and no default scores.
  [[nodiscard]] bool predates_search() const { return !settings.contains("search"); }

  /// For results of this run that stand beside another's. Where a built-in entry was corrected between the two, this
  /// takes the older revision, so that the mixture is never forgotten. Returns those entries.
  std::vector<std::string> take_older_revisions(const Identity& other);

  [[nodiscard]] Rounding rounding() const { return Rounding(settings.value("precision", "")); }

  Json settings;     ///< as the report shows them
  Json fingerprint;  ///< those that matter: how the work is batched or placed does not
  std::optional<Provenance> provenance{};
};

/// The names of the settings, files and entries that differ, corrections of built-in entries apart. A target belongs to
/// an input, so it is not among them.
[[nodiscard]] std::vector<std::string> differences(const Identity& one, const Identity& other);
[[nodiscard]] bool have_one_target(const Identity& one, const Identity& other);

}  // namespace incompat::detail

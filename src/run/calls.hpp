/// Variants of the public calls that the tool and the Python package share.
#pragma once

#include "incompat/run/report.hpp"
#include "study/request.hpp"

namespace incompat::detail {

/// Runs `analyze` on the forms in these files. Each is named by its file's stem, or by its path if stems collide.
[[nodiscard]] Report analyze_files(const std::vector<std::filesystem::path>& files, AnalysisOptions options);

/// Runs `report` on a user's games, for a list of inputs.
[[nodiscard]] Report report_on_games(const GameMaker& games, const std::vector<InputSource>& inputs,
                                     const ReportOptions& options, const ModelInfo& model,
                                     std::optional<OtherRemoval> other_removal = {});

/// The same report, which prints these names for methods and scores, beside those that it has already.
[[nodiscard]] Report named_report(const Report& report, const std::map<std::string, std::string>& names);

/// Refuses, before a run, a name for something that its report cannot have. `named_report` checks the rest.
void require_possible_names(const std::map<std::string, std::string>& names, const ReportOptions& options);

/// Runs `write_report`, and returns the report as it is now stored in the folder.
[[nodiscard]] Report written_report(const Report& report, const std::filesystem::path& folder, bool overwrite);

}  // namespace incompat::detail

/// What the tool and the Python package need beyond the public calls, so that neither has a rule of its own.
#pragma once

#include "incompat/run/report.hpp"

namespace incompat::detail {

/// `analyze` on the forms in these files. Each is known by its stem, or by its path where two stems are the same.
[[nodiscard]] Report analyze_files(const std::vector<std::filesystem::path>& files, AnalysisOptions options);

/// `report` on games of one's own, for inputs that are listed.
[[nodiscard]] Report report_on_games(const GameMaker& games, const std::vector<InputSource>& inputs,
                                     const ReportOptions& options, const ModelInfo& model);

/// `write_report`, which also returns the report as the folder now has it.
[[nodiscard]] Report written_report(const Report& report, const std::filesystem::path& folder, bool overwrite);

}  // namespace incompat::detail

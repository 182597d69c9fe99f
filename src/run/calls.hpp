/// What the tool and the Python package need beyond the public calls, so that neither has a rule of its own.
#pragma once

#include "incompat/run/report.hpp"

namespace incompat::detail {

/// `analyze` on the forms in these files. Each is known by its stem, or by its path where two stems are the same.
[[nodiscard]] Report analyze_files(const std::vector<std::filesystem::path>& files, AnalysisOptions options);

/// `write_report`, which also returns the report as the folder now has it.
[[nodiscard]] Report written_report(const Report& report, const std::filesystem::path& folder, bool overwrite);

}  // namespace incompat::detail

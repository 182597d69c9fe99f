/// A whole report as JSON: report.json, and the data that the page's script reads.
#pragma once

#include "archive/collection.hpp"

namespace incompat::detail {

/// Passes report.json to `take` in pieces, one input at a time.
void write_json(const ReportState& state, const std::function<void(std::string_view)>& take);

/// The summary and a few numbers for every input. Those that are listed in `detailed` also get their entries and
/// pictures, until those have taken `most_bytes`.
[[nodiscard]] std::string page_data(const ReportState& state, const std::vector<std::size_t>& detailed,
                                    std::size_t most_bytes);

[[nodiscard]] Json summary_json(const Summary& summary);

/// The table for a paper, as the page and the Python package take it.
[[nodiscard]] Json paper_json(const Summary& summary);

/// Writes report.json, report.html and the files for a paper into a run's folder.
void write_pages(const ReportState& state, std::string_view html, RunFolder& run);

[[nodiscard]] std::filesystem::path page_path_in(const std::filesystem::path& folder);

}  // namespace incompat::detail

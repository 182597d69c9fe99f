/// Two stored runs side by side, and the files that say what changed. docs/data-sets.md lists the keys.
#pragma once

#include "archive/collection.hpp"
#include "study/run_changes.hpp"

namespace incompat::detail {

/// A comparison's page is known as ours by this title.
inline constexpr const char* kComparisonTitle = "<title>incompat comparison</title>";

/// Pairs the inputs by name, and reads each record once. Refuses runs whose inputs differ.
[[nodiscard]] RunComparison compare_states(const ReportState& first, const ReportState& second);

[[nodiscard]] std::string comparison_json(const RunComparison& comparison);

/// Writes comparison.json and comparison.html. It writes neither if one of the names is
/// taken by someone else's file.
void write_comparison(const std::filesystem::path& folder, std::string_view json, std::string_view page);

}  // namespace incompat::detail

#pragma once

#include "incompat/study/report.hpp"

namespace incompat {

/// The findings as text for a terminal.
[[nodiscard]] std::string summary_text(const Report& report);

/// One HTML page that needs no network.
[[nodiscard]] std::string page(const Report& report);

/// Writes report.json and report.html into the folder, and the report's arrays if they are not there yet. Each file
/// is replaced atomically. A folder that holds a run with other settings is refused, unless `overwrite` is set.
void write_report(const Report& report, const std::filesystem::path& folder, bool overwrite = false);

/// An attribution as an SVG picture: a heat map over an image, with any interactions, or else bars.
[[nodiscard]] std::string figure(const Probe& probe, const Attribution& attribution, const std::string& title);

}  // namespace incompat

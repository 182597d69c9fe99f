/// What it takes to open, resume and merge run folders of format 1. Their records are read as they are.
#pragma once

#include "archive/manifest.hpp"

namespace incompat::detail::format1 {

/// Format 1's one hash for the files that the options name and for any label map or baseline given as an array. Later
/// runs store it too, so that they can be compared with those.
[[nodiscard]] std::string hash_of_named_files(const ReportOptions& options);

/// Fills in the splits and positions, which format 1 does not store.
void complete(Manifest& manifest, Index total, const Store& store);

}  // namespace incompat::detail::format1

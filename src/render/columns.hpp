/// Paragraphs and tables that fit a terminal of 100 columns. Control characters in the text are replaced.
#pragma once

#include <string>
#include <vector>

namespace incompat::detail {

/// One paragraph, with its line end. Empty text gives no line.
[[nodiscard]] std::string wrapped(const std::string& text, std::size_t indent);

using TableRows = std::vector<std::vector<std::string>>;

/// The first `labels` columns are aligned left, and the others right. A table that is too wide is printed in parts,
/// each of which repeats the labels.
[[nodiscard]] std::string table(TableRows rows, std::size_t labels = 1);

}  // namespace incompat::detail

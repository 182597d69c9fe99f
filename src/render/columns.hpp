/// Laying text out for a terminal.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace incompat::detail {

/// Four digits, or a dash.
[[nodiscard]] std::string number(std::optional<double> value);

/// One paragraph, with its line end.
[[nodiscard]] std::string wrapped(const std::string& text, std::size_t indent);

using TableRows = std::vector<std::vector<std::string>>;

/// The first `left` columns are set to the left, and the others to the right.
[[nodiscard]] std::string table(TableRows rows, std::size_t left = 1);

}  // namespace incompat::detail

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace incompat::detail {

struct TextRow {
  std::size_t line = 0;  ///< where it starts in the file, from 1
  std::vector<std::string> cells;
};

struct Records {
  char separator = ',';
  std::vector<TextRow> rows;
};

/// Splits delimited text into trimmed cells, without blank rows and comments. The separator is found from the text.
[[nodiscard]] Records parse_records(std::string_view bytes, const std::string& encoding = {});

/// The lines of a text file that are not blank or comments, trimmed and unquoted, each as a record of one cell.
[[nodiscard]] std::vector<TextRow> parse_lines(std::string_view bytes, const std::string& encoding = {});

}  // namespace incompat::detail

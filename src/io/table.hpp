#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "incompat/types.hpp"

namespace incompat::detail {

struct Table {
  std::vector<std::string> names;  ///< empty when the file has no header
  Rows values;
  std::vector<std::string> notices;
};

struct TableOptions {
  std::vector<std::string> leave_out;  ///< columns, by name or by number from 1
  std::string decimal;                 ///< "point" or "comma"; found from the numbers when empty
};

/// Reads CSV or TSV as spreadsheets save it. The separator and the decimal mark are found from the content; a title
/// above the header, comments and blank rows are skipped. A cell that is empty or not a number is refused by its row
/// and column, and so is a number that could be read in two ways.
[[nodiscard]] Table parse_table(std::string_view bytes, const TableOptions& options = {});

/// The same from a file, which its errors name.
[[nodiscard]] Table read_table(const std::filesystem::path& path, const TableOptions& options);

}  // namespace incompat::detail

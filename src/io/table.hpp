#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "incompat/error.hpp"
#include "incompat/types.hpp"
#include "io/records.hpp"

namespace incompat::detail {

struct Table {
  std::vector<std::string> names;  ///< empty when the file has no header
  Rows values;
  std::vector<Phrase> guesses;  ///< what was left out by the conventions of pandas and spreadsheets

  /// The error that names the first missing value, if the options allow any. Missing values are NaN in `values`.
  std::optional<InvalidInput> missing;

  std::vector<Index> numbers;  ///< each column's place in the file, from 1
};

struct TableOptions {
  std::vector<std::string> leave_out;  ///< columns, by name or by number from 1
  std::string decimal;                 ///< "point" or "comma"; found from the numbers when empty
  std::optional<bool> header{};        ///< whether the first row names the columns; found from the cells when empty
  std::string encoding{};              ///< UTF-8 when empty
  bool allows_missing = false;
  bool asks_for_header = true;  ///< whether the user can give `header`, so that a first row in doubt is refused
};

/// Reads CSV or TSV as spreadsheets save it. The separator and the decimal mark are found from the content; a title
/// above the header, comments and blank rows are skipped. A cell that is empty or not a number is refused by its row
/// and column, and so is a number that could be read in two ways.
[[nodiscard]] Table parse_table(std::string_view bytes, const TableOptions& options = {});

struct TableColumn {
  std::size_t position;
  std::string name;
};

/// The decimal mark that is `named` (point or comma), or else the one that the numbers in these columns show. Refuses
/// numbers such as 1,250 if no other cell settles how to read them.
[[nodiscard]] char decimal_mark(std::span<const TextRow> rows, const std::vector<TableColumn>& columns, char separator,
                                const std::string& named);

/// The finite number that a cell holds. Unless the decimal mark is given, it is the cell's last point or comma.
[[nodiscard]] std::optional<double> number_in_cell(const std::string& cell);
[[nodiscard]] std::optional<double> number_in_cell(std::string text, char decimal);

/// Whether a cell is empty, or holds a mark for a missing value such as NA.
[[nodiscard]] bool is_missing(const std::string& cell);

/// Drops the title lines above a table.
[[nodiscard]] std::vector<TextRow> without_title(std::vector<TextRow> rows);

/// Calls `parse_table` on a file, and names the file in any error.
[[nodiscard]] Table read_table(const std::filesystem::path& path, const TableOptions& options);

}  // namespace incompat::detail

/// Which column of a table of targets, boxes, maps or score values names the inputs.
#pragma once

#include <span>

#include "incompat/inputs/input.hpp"
#include "io/records.hpp"

namespace incompat::detail {

struct TextColumn {
  std::string heading;
  std::vector<std::string> cells;

  /// Whether this is the column without a name in which pandas writes its index.
  [[nodiscard]] bool is_index() const { return heading.empty() || heading.starts_with("Unnamed: "); }

  /// Whether the heading is one such as file, image_id or input.
  [[nodiscard]] bool is_headed_as_names() const;

  /// Whether the cells count up from 0 or 1.
  [[nodiscard]] bool counts_rows() const;

  /// Whether no cell holds a number, and some are not missing.
  [[nodiscard]] bool is_text() const;
};

/// The columns of these rows. The header may be empty, and short rows get empty cells.
[[nodiscard]] std::vector<TextColumn> text_columns(const std::vector<std::string>& header,
                                                   std::span<const TextRow> rows);

/// Returns the name of each row's input, from the columns that hold no values. That is one column, or a folder's and a
/// file's. The result is empty only if no column could hold names, so that the rows may go by position; names that fit
/// no input are returned all the same, for the join to refuse. A stream has no list of `inputs`.
[[nodiscard]] std::vector<std::string> names_of_rows(const std::vector<TextColumn>& columns,
                                                     const std::vector<InputSource>& inputs);

}  // namespace incompat::detail

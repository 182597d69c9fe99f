/// Brings the rows of the tool's tables to the join, with what only the command line knows about the inputs.
#pragma once

#include "inputs/name_column.hpp"
#include "tool/arguments.hpp"

namespace incompat::tool {

struct TableOfThings {
  std::string title;                       ///< what a notice calls the table
  std::string thing;                       ///< what an error says that an input lacks
  std::vector<detail::TextColumn> others;  ///< the columns that hold no values
  std::vector<std::size_t> lines;          ///< of each row
};

/// Returns each input's rows, of which it has at least one. A notice goes into the options if they go by position.
[[nodiscard]] std::vector<std::vector<Index>> rows_for_inputs(const TableOfThings& table, const Arguments& arguments,
                                                              const std::vector<InputSource>& inputs,
                                                              ReportOptions& options);

/// Refuses stacks of maps and regions if the order of the inputs is in doubt.
void require_clear_order(const Arguments& arguments, const std::vector<InputSource>& inputs,
                         const ReportOptions& options);

}  // namespace incompat::tool

#pragma once

#include "tool/arguments.hpp"

namespace incompat::tool {

/// Reads NAME=FILE or NAME=FILE:lower into the options, and names it among their scores. The table has a column for
/// each method, and a row for each input: in their order, or by a first column headed input, file or name.
void add_score_values(const std::string& text, const Arguments& arguments, const std::vector<InputSource>& inputs,
                      ReportOptions& options);

}  // namespace incompat::tool

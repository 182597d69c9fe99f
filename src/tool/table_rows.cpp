#include "tool/table_rows.hpp"

#include <algorithm>

#include "inputs/regions.hpp"
#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

/// The order of a .txt list is the user's own. A folder's is ours, and that of several arguments may be the shell's.
bool are_listed(const Arguments& arguments) {
  return std::ranges::all_of(arguments.paths, [](const std::string& path) { return extension_of(path) == ".txt"; });
}

/// If the inputs are the rows of a table that has an index or ids, and one of `others` is headed likewise, this returns
/// each input's row by those. Otherwise the result is empty.
std::vector<Index> rows_by_shared_column(const std::vector<TextColumn>& others, const Arguments& arguments,
                                         const std::vector<InputSource>& inputs) {
  if (others.empty() || arguments.paths.size() != 1 || !is_table_file(arguments.paths[0])) return {};
  const std::string bytes = read_file(arguments.paths[0], limits::kTextBytes);
  const std::vector<TextRow> rows = without_title(parse_records(bytes, arguments.encoding).rows);
  if (rows.size() != inputs.size() + 1) return {};
  for (const TextColumn& ours : text_columns(rows[0].cells, std::span(rows).subspan(1))) {
    for (const TextColumn& theirs : others) {
      const bool are_alike = ours.is_index() ? theirs.is_index() : lower(ours.heading) == lower(theirs.heading);
      const bool is_left_out = std::ranges::count(arguments.label_columns, ours.heading) > 0;
      if (!are_alike || (!ours.is_index() && !ours.is_headed_as_names() && !is_left_out)) continue;
      if (ours.is_index() && NamedThings(theirs.cells).fit(inputs).matched > 0) continue;
      return rows_by_index(ours.cells, theirs.cells);
    }
  }
  return {};
}

}  // namespace

std::vector<std::vector<Index>> rows_for_inputs(const TableOfThings& table, const Arguments& arguments,
                                                const std::vector<InputSource>& inputs, ReportOptions& options) {
  std::vector<std::vector<Index>> rows;
  for (const Index row : rows_by_shared_column(table.others, arguments, inputs)) rows.push_back({row});
  if (!rows.empty()) return rows;

  if (const std::vector<std::string> names = names_of_rows(table.others, inputs); !names.empty()) {
    const NamedThings::Fit fit = NamedThings(names).fit(inputs);
    require(fit.doubt.empty(), "{}. Give each a row, with its whole path.", fit.doubt);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      require(!fit.things[i].empty(), "it has no {} for {}. Add a row with that name.", table.thing, inputs[i].name);
    }
    return fit.things;
  }

  require(table.lines.size() == inputs.size(),
          "it has {} rows for {} inputs. Give one for each, or name them in a column headed input.", table.lines.size(),
          inputs.size());
  const std::string doubt = are_listed(arguments) ? "" : doubt_about_order(inputs);
  if (!doubt.empty()) refuse_order("it", doubt);
  if (const auto notice = pairing_notice(table.title, inputs)) options.notices.push_back(*notice);
  for (Index row = 0; row < std::ssize(inputs); ++row) rows.push_back({row});
  return rows;
}

void require_clear_order(const Arguments& arguments, const std::vector<InputSource>& inputs,
                         const ReportOptions& options) {
  if (!are_listed(arguments)) detail::require_clear_order(options.analysis.attributions, options.regions, inputs);
}

}  // namespace incompat::tool

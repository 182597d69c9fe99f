// Reads the tables that --score-values names.
#include "io/file.hpp"
#include "io/table.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"
#include "tool/table_rows.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

std::string cell_at(const TextRow& row, std::size_t column) {
  return column < row.cells.size() ? row.cells[column] : "";
}

double value_in(const TextRow& row, const TableColumn& column, char decimal) {
  const std::string cell = cell_at(row, column.position);
  const std::optional<double> value = number_in_cell(cell, decimal);
  require(value || is_missing(cell),
          "line {} holds '{}' under '{}'. Give a finite number, leave the cell empty, or remove a column that is no "
          "method's.",
          row.line, printable(cell), printable(column.name));
  return value.value_or(NAN);
}

void read_values(const std::string& file, const Arguments& arguments, const std::vector<InputSource>& inputs,
                 GivenScore& score, ReportOptions& options) {
  Records records = parse_records(read_file(file, limits::kTextBytes), arguments.encoding);
  std::vector<TextRow> rows = without_title(std::move(records.rows));
  require(!rows.empty(), "it is empty. Head a column with each method's name.");
  const std::vector<std::string> header = rows[0].cells;
  rows.erase(rows.begin());
  const auto is_users = [&](const std::string& name) {
    return std::ranges::count(options.analysis.attributions, name, &GivenAttribution::name) > 0;
  };
  TableOfThings table{fmt::format("The table of '{}'", score.name), "row", {}, {}};
  for (const TextRow& row : rows) table.lines.push_back(row.line);
  std::vector<TableColumn> columns;
  const std::vector<TextColumn> all = text_columns(header, rows);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const TextColumn& column = all[i];
    const bool may_name = column.is_index() || column.is_headed_as_names() || (i == 0 && column.is_text());
    if (may_name && !is_users(column.heading)) {
      table.others.push_back(column);
    } else {
      columns.push_back({i, column.heading});
    }
  }
  std::vector<const TextRow*> of_inputs;
  for (const std::vector<Index>& own : rows_for_inputs(table, arguments, inputs, options)) {
    require(own.size() == 1, "line {} names {} again. Give each input once.", rows[own.back()].line,
            inputs[of_inputs.size()].name);
    of_inputs.push_back(&rows[own[0]]);
  }
  const char decimal = decimal_mark(rows, columns, records.separator, arguments.decimal);
  for (const TableColumn& column : columns) {
    const Vector values =
        Vector::NullaryExpr(std::ssize(inputs), [&](Index i) { return value_in(*of_inputs[i], column, decimal); });
    // Our own methods' names are in lower case.
    require(score.values.emplace(is_users(column.name) ? column.name : lower(column.name), values).second,
            "two columns are headed '{}'. Remove one.", printable(column.name));
  }
}

}  // namespace

void add_score_values(const std::string& text, const Arguments& arguments, const std::vector<InputSource>& inputs,
                      ReportOptions& options) {
  const std::size_t equals = text.find('=');
  require(equals != std::string::npos && equals > 0, "'{}' is not a score's values. Write NAME=FILE.", text);
  GivenScore score{.name = text.substr(0, equals), .higher_is_better = !text.ends_with(":lower")};
  const bool has_direction = !score.higher_is_better || text.ends_with(":higher");
  const std::string file = text.substr(0, has_direction ? text.rfind(':') : text.size()).substr(equals + 1);
  concerning(file, [&] { read_values(file, arguments, inputs, score, options); });
  std::erase(options.scores, kNoName);
  if (std::ranges::find(options.scores, score.name) == options.scores.end()) options.scores.push_back(score.name);
  options.analysis.files_read.emplace_back(file);
  options.given_scores.push_back(std::move(score));
}

}  // namespace incompat::tool

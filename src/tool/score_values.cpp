// Reads the tables that --score-values names.
#include "inputs/files.hpp"
#include "io/file.hpp"
#include "io/table.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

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

/// Finds each input's row, by its name without the extension.
std::vector<const TextRow*> rows_by_name(const std::vector<TextRow>& rows, std::size_t column,
                                         const std::vector<InputSource>& inputs) {
  const auto key_of = [](const std::string& name) { return std::filesystem::path(name).replace_extension().string(); };
  std::map<std::string, const TextRow*> by_name;
  for (const TextRow& row : rows) {
    require(by_name.emplace(key_of(cell_at(row, column)), &row).second,
            "line {} names '{}' again. Give each input once.", row.line, printable(cell_at(row, column)));
  }
  std::vector<const TextRow*> found;
  for (const InputSource& input : inputs) {
    require(by_name.contains(key_of(input.name)),
            "it has no row for {}. Add one, with empty cells if it has no values.", input.name);
    found.push_back(by_name.at(key_of(input.name)));
  }
  return found;
}

void read_values(const std::string& file, const Arguments& arguments, const std::vector<InputSource>& inputs,
                 GivenScore& score, ReportOptions& options) {
  Records records = parse_records(read_file(file, limits::kTextBytes), arguments.encoding);
  std::vector<TextRow> rows = without_title(std::move(records.rows));
  require(!rows.empty(), "it is empty. Head a column with each method's name.");
  const std::vector<std::string> header = rows[0].cells;
  rows.erase(rows.begin());
  const auto names_inputs = [](const std::string& heading) {
    return lower(heading) == "input" || lower(heading) == "file" || lower(heading) == "name";
  };
  const std::size_t of_names = std::ranges::find_if(header, names_inputs) - header.begin();
  std::vector<const TextRow*> of_inputs;
  if (of_names < header.size()) {
    of_inputs = rows_by_name(rows, of_names, inputs);
  } else {
    require(rows.size() == inputs.size(),
            "it has {} rows for {} inputs. Give one for each, or name them in a column headed input.", rows.size(),
            inputs.size());
    for (const TextRow& row : rows) of_inputs.push_back(&row);
    const auto notice = pairing_notice(fmt::format("The table of '{}'", score.name), inputs,
                                       "To pair them by name, add a column headed input.");
    if (notice) options.notices.push_back(*notice);
  }
  std::vector<TableColumn> columns;
  for (std::size_t i = 0; i < header.size(); ++i) {
    // A column without a heading is a data frame's index.
    if (!header[i].empty() && i != of_names) columns.push_back({i, header[i]});
  }
  const char decimal = decimal_mark(rows, columns, records.separator, arguments.decimal);
  for (const TableColumn& column : columns) {
    // Our own methods' names are in lower case.
    const bool is_users = std::ranges::count(options.analysis.attributions, column.name, &GivenAttribution::name) > 0;
    const Vector values =
        Vector::NullaryExpr(std::ssize(inputs), [&](Index i) { return value_in(*of_inputs[i], column, decimal); });
    require(score.values.emplace(is_users ? column.name : lower(column.name), values).second,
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

#include "tool/score_values.hpp"

#include "inputs/files.hpp"
#include "io/file.hpp"
#include "io/records.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

double value_in(const TextRow& row, std::size_t column) {
  std::string cell = column < row.cells.size() ? lower(row.cells[column]) : "";
  if (cell.empty() || cell == "na" || cell == "nan" || cell == "null" || cell == "none") return NAN;
  std::ranges::replace(cell, ',', '.');
  const double value = parse_number(cell).value_or(NAN);
  require(!std::isnan(value), "line {} holds '{}'. Give a number, or leave the cell empty.", row.line,
          printable(row.cells[column]));
  return value;
}

/// The row of each input.
std::vector<const TextRow*> rows_by_name(const std::vector<TextRow>& rows, const std::vector<InputSource>& inputs) {
  const auto key_of = [](const std::string& name) { return std::filesystem::path(name).replace_extension().string(); };
  std::map<std::string, const TextRow*> by_name;
  for (const TextRow& row : rows) {
    require(by_name.emplace(key_of(row.cells[0]), &row).second, "line {} names '{}' again. Give each input once.",
            row.line, printable(row.cells[0]));
  }
  std::vector<const TextRow*> found;
  for (const InputSource& input : inputs) {
    require(by_name.contains(key_of(input.name)),
            "it has no row for {}. Add one, with empty cells if it has no values.", input.name);
    found.push_back(by_name.at(key_of(input.name)));
  }
  return found;
}

void read_values(const std::string& file, const std::vector<InputSource>& inputs, GivenScore& score,
                 ReportOptions& options) {
  std::vector<TextRow> rows = parse_records(read_file(file)).rows;
  require(!rows.empty(), "it is empty. Head a column with each method's name.");
  const std::vector<std::string> header = rows[0].cells;
  rows.erase(rows.begin());
  const std::string first = lower(header[0]);
  const bool is_named = first == "input" || first == "file" || first == "name";
  std::vector<const TextRow*> of_inputs;
  if (is_named) {
    of_inputs = rows_by_name(rows, inputs);
  } else {
    require(rows.size() == inputs.size(),
            "it has {} rows for {} inputs. Give one for each, or name them in a first column headed input.",
            rows.size(), inputs.size());
    for (const TextRow& row : rows) of_inputs.push_back(&row);
    const auto notice = pairing_notice(fmt::format("The table of '{}'", score.name), inputs,
                                       "To pair them by name, start it with a column headed input.");
    if (notice) options.notices.push_back(*notice);
  }
  // A column without a heading is a data frame's index.
  for (std::size_t column = is_named ? 1 : 0; column < header.size(); ++column) {
    if (header[column].empty()) continue;
    const Vector values =
        Vector::NullaryExpr(std::ssize(inputs), [&](Index i) { return value_in(*of_inputs[i], column); });
    require(score.values.emplace(header[column], values).second, "two columns are headed '{}'. Remove one.",
            printable(header[column]));
  }
}

}  // namespace

void add_score_values(const std::string& text, const std::vector<InputSource>& inputs, ReportOptions& options) {
  const std::size_t equals = text.find('=');
  require(equals != std::string::npos && equals > 0, "'{}' is not a score's values. Write NAME=FILE.", text);
  GivenScore score{.name = text.substr(0, equals), .higher_is_better = !text.ends_with(":lower")};
  const bool has_direction = !score.higher_is_better || text.ends_with(":higher");
  const std::string file = text.substr(0, has_direction ? text.rfind(':') : text.size()).substr(equals + 1);
  concerning(file, [&] { read_values(file, inputs, score, options); });
  std::erase(options.scores, kNoName);
  if (std::ranges::find(options.scores, score.name) == options.scores.end()) options.scores.push_back(score.name);
  options.analysis.files_read.emplace_back(file);
  options.given_scores.push_back(std::move(score));
}

}  // namespace incompat::tool

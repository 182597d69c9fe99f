#include "io/table.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "io/file.hpp"
#include "io/records.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// Whether the digits before the decimal mark come in threes, as in "12,345,678".
bool is_grouped(std::string_view whole, char mark) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  const auto groups = split(whole, mark);
  const auto has_three = [](const std::string& group) { return group.size() == 3; };
  return !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), has_three);
}

bool is_number(const std::string& cell) { return number_in_cell(cell, '.') || number_in_cell(cell, ','); }

/// Whether every cell is a number or a missing value.
bool is_data(const TextRow& record) {
  return std::ranges::all_of(record.cells, [](const std::string& cell) { return is_number(cell) || is_missing(cell); });
}

std::size_t filled(const TextRow& record) {
  return record.cells.size() - static_cast<std::size_t>(std::ranges::count(record.cells, ""));
}

std::size_t numbers(const TextRow& record) {
  return static_cast<std::size_t>(std::ranges::count_if(record.cells, is_number));
}

std::size_t width_of(const TextRow& record) {
  std::size_t width = record.cells.size();
  while (width > 0 && record.cells[width - 1].empty()) --width;
  return width;
}

/// Whether the row reads 0, 1, 2 and so on, which is the header that pandas gives to unnamed columns.
bool counts_columns(const TextRow& record) {
  const std::size_t first = record.cells[0].empty() ? 1 : 0;
  for (std::size_t i = first; i < width_of(record); ++i) {
    if (record.cells[i] != std::to_string(i - first)) return false;
  }
  return filled(record) > 2;
}

bool is_bracketed(const std::string& cell) {
  return (cell.starts_with('(') && cell.ends_with(')')) || (cell.starts_with('[') && cell.ends_with(']'));
}

/// A row of dashes alone is missing data, and a number in round brackets is an accountant's negative one.
bool gives_units(const TextRow& record) {
  const auto is_unit = [](const std::string& cell) {
    return cell == "-" || (is_bracketed(cell) && (cell[0] == '[' || !is_number(cell.substr(1, cell.size() - 2))));
  };
  return std::ranges::any_of(record.cells, is_unit) && !is_data(record);
}

/// Whether a row holds only whole numbers and gaps, as one that counts the columns does.
bool is_whole(const TextRow& record) {
  return std::ranges::all_of(record.cells, [](const std::string& cell) {
    const double value = number_in_cell(cell).value_or(0);
    return value == std::floor(value);
  });
}

[[noreturn]] void refuse_first_row() {
  refuse("the first row could name the columns, or be an input. Pass [[header=yes]] or [[header=no]].");
}

struct Sections {
  const TextRow* header = nullptr;
  std::span<const TextRow> body;
};

/// The body starts at the first row that holds about as many numbers as any. The header is the row before it, if
/// that is about as wide; whatever stands above is a title.
Sections sections_of(const std::vector<TextRow>& rows, const TableOptions& options, Table& table) {
  const std::optional<bool> has_header = options.header;
  if (has_header == true && rows.size() > 1) return {rows.data(), std::span(rows).subspan(1)};
  if (has_header == false && !rows.empty()) return {nullptr, rows};
  std::size_t most = 0;
  for (const TextRow& row : std::span(rows).first(std::min<std::size_t>(rows.size(), 200))) {
    most = std::max(most, numbers(row));
  }
  require(most > 0, "the table has no row of numbers. Put one input in each row, under a header.");
  auto start = std::ranges::find_if(rows, [&](const TextRow& row) { return 2 * numbers(row) > most; });
  const auto is_wide = [&](const TextRow& row) { return 2 * width_of(row) > width_of(*start); };
  // A first row with gaps or words in it is still data, and must be reported as such.
  const auto belongs_to_body = [&](auto row) {
    if (row->cells.size() != start->cells.size() || (gives_units(*row) && numbers(*row) == 0)) return false;
    return is_data(*row) || (numbers(*row) > 0 && row != rows.begin() && is_wide(row[-1]));
  };
  while (start != rows.begin() && belongs_to_body(start - 1)) --start;
  if (start - rows.begin() >= 2 && gives_units(start[-1]) && filled(start[-2]) >= width_of(*start)) {
    table.guesses.emplace_back("The row under the header is left out as a row of units.");
    return {&start[-2], {start, rows.end()}};
  }
  const auto is_negative = [](const std::string& cell) {
    return is_bracketed(cell) && is_number(cell.substr(1, cell.size() - 2));
  };
  // Such a row under a header is data, and is then refused by its cell.
  if (start - rows.begin() >= 2 && is_wide(start[-2]) && std::ranges::any_of(start[-1].cells, is_negative)) --start;
  if (start != rows.begin() && is_wide(start[-1])) return {&start[-1], {start, rows.end()}};
  if (counts_columns(*start) && start + 1 != rows.end()) {
    const bool has_index = start->cells[0].empty();
    if (options.asks_for_header && !has_index && std::all_of(start + 1, rows.end(), is_whole)) refuse_first_row();
    table.guesses.push_back(
        phrase("The first row counts 0, 1, 2, …, so it is read as the header. Pass [[header=no]] if it is an input."));
    return {&*start, {start + 1, rows.end()}};
  }
  return {nullptr, {start, rows.end()}};
}

const std::string& cell_at(const TextRow& row, const TableColumn& column) {
  static const std::string nothing;
  return column.position < row.cells.size() ? row.cells[column.position] : nothing;
}

std::string place_of(const TextRow& row, const TableColumn& column) {
  return fmt::format("row {}, column {}{}", row.line, column.position + 1,
                     column.name.empty() ? "" : fmt::format(" ('{}')", printable(column.name)));
}

std::vector<TableColumn> columns_of(const Sections& sections, const TableOptions& options, Table& table) {
  std::size_t width = sections.header != nullptr ? width_of(*sections.header) : 0;
  for (const TextRow& row : sections.body) {
    require(sections.header == nullptr || width_of(row) <= width,
            "row {} has {} cells, but the header has {}. Name every column, and quote cells that hold the separator.",
            row.line, width_of(row), width);
    width = std::max(width, width_of(row));
  }
  std::vector<TableColumn> columns;
  for (std::size_t i = 0; i < width; ++i) {
    const TableColumn column{i, sections.header != nullptr ? sections.header->cells[i] : ""};
    const auto is_empty = [&](const TextRow& row) { return cell_at(row, column).empty(); };
    if (column.name.empty() && std::ranges::all_of(sections.body, is_empty)) continue;
    if (i == 0 && sections.header != nullptr && (column.name.empty() || column.name == "Unnamed: 0")) {
      table.guesses.emplace_back("The first column has no name, so it is left out as a row index.");
      continue;
    }
    columns.push_back(column);
  }
  for (const std::string& unwanted : options.leave_out) {
    auto found = std::ranges::find(columns, unwanted, &TableColumn::name);
    if (found == columns.end()) {
      found = std::ranges::find_if(columns, [&](const TableColumn& column) {
        return lower(column.name) == lower(trim(unwanted)) || std::to_string(column.position + 1) == unwanted;
      });
    }
    require(found != columns.end(), "there is no column '{}' to leave out. Give its name, or its number from 1 to {}.",
            unwanted, width);
    columns.erase(found);
  }
  require(!columns.empty(), "no column of the table is left. Leave out fewer.");
  return columns;
}

/// Whether the first row looks like a header of years or wavelengths: it is monotone, and either evenly spaced or far
/// above the values below it.
bool may_name_columns(const Rows& values) {
  if (values.rows() < 2 || values.cols() < 2) return false;
  const auto steps_in = [&](Index row) -> Eigen::ArrayXd {
    return values.row(row).tail(values.cols() - 1) - values.row(row).head(values.cols() - 1);
  };
  const auto is_ordered = [&](Index row) { return (steps_in(row) > 0).all() || (steps_in(row) < 0).all(); };
  const auto below = values.bottomRows(values.rows() - 1);
  const bool is_even = values.cols() > 2 && steps_in(0).isApproxToConstant(steps_in(0)[0], 1e-6);
  const bool stands_apart = values.row(0).minCoeff() > below.maxCoeff() + (below.maxCoeff() - below.minCoeff());
  return is_ordered(0) && (stands_apart || (is_even && !steps_in(1).isApproxToConstant(steps_in(1)[0], 1e-6)));
}

}  // namespace

char decimal_mark(std::span<const TextRow> rows, const std::vector<TableColumn>& columns, char separator,
                  const std::string& named) {
  require(named.empty() || named == "point" || named == "comma", "'{}' is not a decimal mark. Use point or comma.",
          named);
  if (!named.empty()) return named == "comma" ? ',' : '.';
  std::string doubt;
  for (const TextRow& row : rows) {
    for (const TableColumn& column : columns) {
      const std::string& cell = cell_at(row, column);
      const auto with_point = number_in_cell(cell, '.');
      const auto with_comma = number_in_cell(cell, ',');
      if (with_point.has_value() != with_comma.has_value()) return with_point ? '.' : ',';
      const bool usual = separator != ';' && cell.find(',') == std::string::npos;
      if (with_point != with_comma && !usual && doubt.empty()) {
        doubt = fmt::format("'{}' in {}", cell, place_of(row, column));
      }
    }
  }
  require(doubt.empty(),
          "{} could have a decimal mark or a thousands mark. Pass [[decimal=point]] or [[decimal=comma]].", doubt);
  return '.';
}

std::optional<double> number_in_cell(std::string text, char decimal) {
  if (lower(text) == "true" || lower(text) == "false") return lower(text) == "true" ? 1 : 0;
  replace_all(text, "\u2212", "-");
  replace_all(text, "\u00A0", " ");
  replace_all(text, "\u202F", " ");
  for (const char mark : {decimal == '.' ? ',' : '.', ' ', '\''}) {
    const std::size_t last = text.rfind(mark);
    if (last == std::string::npos) continue;
    const std::size_t point = text.find(decimal);
    if (point < last || !is_grouped(std::string_view(text).substr(0, point), mark)) return std::nullopt;
    std::erase(text, mark);
  }
  std::ranges::replace(text, decimal, '.');
  const auto value = parse_number(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<double> number_in_cell(const std::string& cell) {
  const std::size_t last_mark = cell.find_last_of(".,");
  return number_in_cell(cell, last_mark == std::string::npos ? '.' : cell[last_mark]);
}

bool is_missing(const std::string& cell) {
  const auto marks = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "<na>"};
  return std::ranges::find(marks, lower(cell)) != marks.end();
}

std::vector<TextRow> without_title(std::vector<TextRow> rows) {
  // A title fills one cell, and words follow it before any number does.
  const auto start = std::ranges::find_if(rows, [](const TextRow& row) { return filled(row) > 1 || numbers(row) > 0; });
  if (start == rows.begin() || start == rows.end()) return rows;
  rows.erase(rows.begin(), numbers(*start) == 0 ? start : start - 1);
  return rows;
}

Table parse_table(std::string_view bytes, const TableOptions& options) {
  Records records = parse_records(bytes, options.encoding);
  Table table;
  Sections sections = sections_of(records.rows, options, table);
  const std::vector<TableColumn> columns = columns_of(sections, options, table);
  const char decimal = decimal_mark(sections.body, columns, records.separator, options.decimal);

  std::vector<double> values;
  for (const TextRow& row : sections.body) {
    if (sections.header != nullptr && row.cells == sections.header->cells) continue;  // files joined end to end
    for (const TableColumn& column : columns) {
      const std::string& cell = cell_at(row, column);
      const auto value = number_in_cell(cell, decimal);
      if (value) {
        values.push_back(*value);
        continue;
      }
      require(is_missing(cell) || &row != records.rows.data(),
              "'{}' in {} is not a number. Pass [[header=yes]] if that row names the columns, or leave the column out "
              "with [[label_column]].",
              printable(cell), place_of(row, column));
      require(is_missing(cell),
              "'{}' in {} is not a number. Correct it, or leave the column out with [[label_column]].", printable(cell),
              place_of(row, column));
      if (!table.missing) {
        table.missing.emplace(phrase("the value in {} is missing.", place_of(row, column)),
                              phrase("Fill it in, or remove the row."));
      }
      if (!options.allows_missing) throw InvalidInput(*table.missing);
      values.push_back(NAN);
    }
  }
  const auto width = std::ssize(columns);
  table.values = Eigen::Map<const Rows>(values.data(), std::ssize(values) / width, width);
  for (const TableColumn& column : columns) table.numbers.push_back(static_cast<Index>(column.position) + 1);
  if (sections.header != nullptr) {
    for (const TableColumn& column : columns) table.names.push_back(column.name);
  } else if (options.asks_for_header && !options.header.has_value() && may_name_columns(table.values)) {
    refuse_first_row();
  }
  return table;
}

Table read_table(const std::filesystem::path& path, const TableOptions& options) {
  const std::string bytes = read_file(path, limits::kTextBytes);
  return concerning(path.string(), [&] { return parse_table(bytes, options); });
}

}  // namespace incompat::detail

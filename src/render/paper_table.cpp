#include "render/findings.hpp"
#include "render/latex.hpp"
#include "render/numbers.hpp"
#include "render/paper.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

using Cell = PaperTable::Cell;

constexpr int kPowersOfTen = -1;

/// Chooses a column's decimals so that its largest mean has three or four digits.
int decimals_for(const PaperTable& table, std::size_t column) {
  double largest = 0;
  for (const PaperTable::Row& row : table.rows)
    largest = std::max(largest, std::abs(row.cells[column].values.mean.value_or(0)));
  if (largest >= 1e5 || (largest > 0 && largest < 1e-3)) return kPowersOfTen;
  return largest == 0
             ? 3
             : std::max(0, (largest < 10 && largest >= 1 ? 3 : 2) - static_cast<int>(std::floor(std::log10(largest))));
}

void add_bounds(const Summary& summary, PaperTable& table) {
  if (summary.ceilings.empty()) return;
  for (const auto& [name, bound] : {std::pair{"floor", &CeilingSummary::floor}, {"best", &CeilingSummary::best}}) {
    PaperTable::Row row{name, false};
    while (std::ranges::find(table.rows, row.name, &PaperTable::Row::name) != table.rows.end())
      row.name += " (of any attribution)";
    for (PaperTable::Column& column : table.columns) {
      const auto ceiling = std::ranges::find(summary.ceilings, column.name, &CeilingSummary::score);
      // A metric's column is relative to an all-zero map, and its ceiling is not.
      const bool is_score = std::ranges::find(summary.scores, column.name, &ScoreSummary::name) != summary.scores.end();
      Cell& cell = row.cells.emplace_back();
      if (!is_score || ceiling == summary.ceilings.end()) continue;
      cell.values = (*ceiling).*bound;
      column.certainty = least_certain(ceiling->certainties);
      column.lack = lack_of(*ceiling);
      if (bound == &CeilingSummary::best && column.certainty)
        cell.mark = to_string(*column.certainty) + (column.lack.empty() ? "" : ", " + column.lack);
    }
    table.rows.push_back(std::move(row));
  }
}

std::string number_text(double value, int decimals) {
  if (decimals == kPowersOfTen) return fmt::format("{:.2e}", value);
  return fmt::format("{:.{}f}", std::abs(value) < 0.5 * std::pow(10.0, -decimals) ? 0 : value, decimals);
}

std::string latex_number(double value, int decimals) {
  std::string text = number_text(value, decimals);
  const std::size_t power = text.find('e');
  if (power == std::string::npos) return text;
  return fmt::format("{}{{\\cdot}}10^{{{}}}", text.substr(0, power), std::stoi(text.substr(power + 1)));
}

std::string latex_cell(const Cell& cell) {
  const Statistics& values = cell.values;
  if (!values.mean) return "--";
  const std::string mean = latex_number(*values.mean, cell.decimals);
  const std::string reach = values.high ? fmt::format(R"({{\scriptsize$\,\pm\,{}$}})",
                                                      latex_number(*values.high - *values.mean, cell.decimals))
                                        : "";
  const bool is_plain = cell.mark.empty() || cell.mark == to_string(Certainty::kExact);
  const std::string mark = is_plain ? "" : fmt::format(R"( {{\scriptsize({})}})", cell.mark);
  const std::string count = cell.count.empty() ? "" : fmt::format(R"( {{\scriptsize{}}})", trim(cell.count));
  return (cell.bold ? fmt::format("\\textbf{{\\boldmath${}$}}", mean) : fmt::format("${}$", mean)) + reach + count +
         mark;
}

/// Quotes the text, and puts an apostrophe before any that a spreadsheet would run as a formula.
std::string csv_text(const std::string& text) {
  std::string quoted = trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

PaperTable paper_table(const Summary& summary, std::vector<std::string> names) {
  std::vector<PaperTable::Column> known;
  for (const ScoreSummary& score : summary.scores) known.push_back({score.name, score.higher_is_better, score.output});
  for (const MethodSummary& method : summary.methods) {
    if (std::ranges::find(known, method.metric, &PaperTable::Column::name) == known.end())
      known.push_back({method.metric, method.higher_is_better});
  }
  std::vector<std::string> all;
  for (const PaperTable::Column& column : known) all.push_back(column.name);
  if (names.empty())
    names.assign(all.begin(), summary.scores.empty() ? all.end() : all.begin() + std::ssize(summary.scores));

  PaperTable table;
  for (const std::string& name : names) {
    require(std::ranges::find(all, name) != all.end(), "the report has no score '{}'. Use one of: {}.", name,
            fmt::join(all, ", "));
    table.columns.push_back(*std::ranges::find(known, name, &PaperTable::Column::name));
  }
  for (const std::string& name : summary.method_names)
    table.rows.push_back({name, true, std::vector<Cell>(names.size())});
  for (const MethodSummary& method : summary.methods) {
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (names[column] == method.metric)
        std::ranges::find(table.rows, method.name, &PaperTable::Row::name)->cells[column] = {method.score,
                                                                                             method.leads_clearly};
    }
  }
  add_bounds(summary, table);
  const Index most = most_inputs(summary);
  for (std::size_t column = 0; column < names.size(); ++column) {
    const int decimals = decimals_for(table, column);
    for (PaperTable::Row& row : table.rows) {
      Cell& cell = row.cells[column];
      cell.decimals = decimals;
      if (cell.values.mean) cell.count = count_note(cell.values.count, most);
    }
  }
  return table;
}

std::string text_of(const Cell& cell) {
  const Statistics& values = cell.values;
  if (!values.mean) return "-";
  return number_text(*values.mean, cell.decimals) +
         (values.high ? " ± " + number_text(*values.high - *values.mean, cell.decimals) : "") + cell.count;
}

std::vector<std::string> captions_of(const PaperTable& table) {
  std::vector<std::string> captions{
      "Means over the inputs, with the reach of their 95 percent intervals. Bold is a clear lead."};
  if (std::ranges::any_of(table.columns, [](const PaperTable::Column& one) { return one.certainty.has_value(); }))
    captions.emplace_back("The floor is the mean of random orders, and the best is that of any attribution.");
  if (std::ranges::count(table.columns, Certainty::kFound, &PaperTable::Column::certainty) > 0)
    captions.emplace_back(kFoundLegend);
  const auto has_count = [](const PaperTable::Row& row) {
    return std::ranges::any_of(row.cells, [](const Cell& cell) { return !cell.count.empty(); });
  };
  if (std::ranges::any_of(table.rows, has_count))
    captions.emplace_back("A mean with an n is over only that many inputs, so it cannot be compared with the others.");
  NameGroups readers;
  for (const PaperTable::Column& column : table.columns) {
    if (!column.output.empty()) readers.add(column.output, column.name);
  }
  for (const auto& [output, scores] : readers.groups)
    captions.push_back(fmt::format("On the {}: {}.", output, fmt::join(scores, ", ")));
  return captions;
}

std::string latex_of(PaperTable table, const PrintedNames& names) {
  for (PaperTable::Column& column : table.columns) column.name = printed_name(names, column.name);
  for (PaperTable::Row& row : table.rows) row.name = printed_name(names, row.name);
  std::string text;
  for (const std::string& caption : captions_of(table)) text += latex_comment(caption);
  text += fmt::format("\\begin{{tabular}}{{l{}}}\n\\hline\nmethod", std::string(table.columns.size(), 'r'));
  for (const PaperTable::Column& column : table.columns) {
    text += fmt::format(" & {} $\\{}arrow$", latex_text(column.name), column.higher_is_better ? "up" : "down");
  }
  text += " \\\\\n\\hline\n";
  bool among_methods = true;
  for (const PaperTable::Row& row : table.rows) {
    if (std::exchange(among_methods, row.is_method) && !row.is_method) text += "\\hline\n";
    text += latex_text(row.name);
    for (const Cell& cell : row.cells) text += " & " + latex_cell(cell);
    text += " \\\\\n";
  }
  return text + "\\hline\n\\end{tabular}\n";
}

std::string csv_of(const PaperTable& table) {
  const auto number_or_none = [](std::optional<double> value) { return value ? fmt::format("{}", *value) : ""; };
  std::string text = "\xEF\xBB\xBFmethod";  // the byte order mark tells a spreadsheet that this is UTF-8
  for (const PaperTable::Column& column : table.columns) {
    for (const char* suffix : {"", "_low", "_high", "_better", "_bold", "_certainty", "_n"})
      text += "," + csv_text(column.name + suffix);
  }
  for (const PaperTable::Row& row : table.rows) {
    text += "\r\n" + csv_text(row.name);
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const Statistics& values = row.cells[i].values;
      text +=
          fmt::format(",{},{},{},{},{},{},{}", number_or_none(values.mean), number_or_none(values.low),
                      number_or_none(values.high), table.columns[i].higher_is_better ? "higher" : "lower",
                      row.cells[i].bold, row.cells[i].mark.empty() ? "" : csv_text(row.cells[i].mark), values.count);
    }
  }
  return text + "\r\n";
}

}  // namespace incompat::detail

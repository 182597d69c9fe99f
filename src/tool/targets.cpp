// Reads the classes that --target and --targets name.
#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "inputs/files.hpp"
#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/records.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project
namespace fs = std::filesystem;

using Labels = std::vector<std::string>;
using Cells = std::vector<std::string>;

/// A spreadsheet may write 3 as 3.0, or as 3,0.
std::optional<double> number_in(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return parse_number(cell);
}

bool is_number_or_label(const std::string& cell, const Labels& labels) {
  if (number_in(cell)) return true;
  try {
    static_cast<void>(class_named(labels, cell));
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

bool heads_classes(const std::string& cell) {
  const std::string word = lower(cell);
  return word == "label" || word == "class" || word == "target";
}

struct Column {
  std::string heading;
  Cells cells;

  /// Whether this is the unnamed column in which pandas writes its row numbers.
  [[nodiscard]] bool is_row_index() const { return heading.starts_with("Unnamed: "); }

  [[nodiscard]] bool counts_rows() const {
    const double first = number_in(cells[0]).value_or(-1);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (number_in(cells[i]) != first + static_cast<double>(i)) return false;
    }
    return first == 0 || first == 1;
  }
};

struct Sheet {
  std::vector<Column> columns;
  std::vector<std::size_t> lines;
};

/// The body starts under the heading of the classes, or else at the first row that holds a class.
Sheet sheet_of(const std::vector<TextRow>& rows, const Labels& labels) {
  auto body =
      std::ranges::find_if(rows, [](const TextRow& row) { return std::ranges::any_of(row.cells, heads_classes); });
  const auto is_class = [&](const std::string& cell) { return is_number_or_label(cell, labels); };
  body = body != rows.end()
             ? body + 1
             : std::ranges::find_if(rows, [&](const TextRow& row) { return std::ranges::any_of(row.cells, is_class); });
  require(body != rows.end(), "it lists no class. Write one whole number for each input.");

  std::size_t width = 0;
  for (const TextRow& row : std::span(body, rows.end())) width = std::max(width, row.cells.size());
  Sheet sheet{std::vector<Column>(width), {}};
  for (std::size_t i = 0; body != rows.begin() && body[-1].cells.size() >= width && i < width; ++i) {
    sheet.columns[i].heading = i == 0 && body[-1].cells[i].empty() ? "Unnamed: 0" : body[-1].cells[i];
  }
  for (const TextRow& row : std::span(body, rows.end())) {
    sheet.lines.push_back(row.line);
    for (std::size_t i = 0; i < width; ++i) sheet.columns[i].cells.push_back(i < row.cells.size() ? row.cells[i] : "");
  }
  std::erase_if(sheet.columns, [&](const Column& column) {
    return (column.is_row_index() && width > 1) ||
           (!heads_classes(column.heading) && std::ranges::all_of(column.cells, &std::string::empty));
  });
  return sheet;
}

/// Splits a path at either kind of slash, and returns the file's name first.
Cells reversed_parts(std::string path) {
  std::ranges::replace(path, '\\', '/');
  Cells parts = split(path, '/');
  std::ranges::reverse(parts);
  return parts;
}

/// How well a column of names matches the inputs.
struct Pairing {
  std::vector<std::vector<std::size_t>> rows;  ///< for each input, the rows that match it best
  Index matched = 0;
  Index closeness = 0;  ///< 1 for a matching stem or 2 for a file name, plus 2 for each matching folder
};

Pairing pair_up(const Cells& names, const std::vector<InputSource>& inputs) {
  std::multimap<std::string, std::size_t> by_last_part;
  for (std::size_t row = 0; row < names.size(); ++row) by_last_part.emplace(reversed_parts(names[row])[0], row);
  Pairing pairing;
  for (const InputSource& input : inputs) {
    const Cells parts =
        reversed_parts(input.file.empty() ? input.name : as_utf8(fs::absolute(input.file).lexically_normal().string()));
    const std::string stem = input.file.empty() ? parts[0] : fs::path(parts[0]).stem().string();
    std::vector<std::size_t>& best = pairing.rows.emplace_back();
    Index closest = 0;
    for (const std::string& last : stem == parts[0] ? Cells{stem} : Cells{parts[0], stem}) {
      for (auto [entry, end] = by_last_part.equal_range(last); entry != end; ++entry) {
        const Cells theirs = reversed_parts(names[entry->second]);
        const Index folders =
            std::mismatch(parts.begin() + 1, parts.end(), theirs.begin() + 1, theirs.end()).first - parts.begin() - 1;
        const Index closeness = 2 * folders + (last == parts[0] ? 2 : 1);
        if (closeness > closest) best.clear();
        if (closeness >= closest) best.push_back(entry->second);
        closest = std::max(closest, closeness);
      }
    }
    pairing.matched += closest > 0 ? 1 : 0;
    pairing.closeness += closest;
  }
  return pairing;
}

/// Tries each column as the inputs' names, alone and after each other column as their folder. Returns the best
/// pairings.
std::vector<Pairing> best_pairings(const std::vector<const Column*>& columns, const std::vector<InputSource>& inputs) {
  std::vector<Pairing> best;
  const auto rank = [](const Pairing& pairing) { return std::pair(pairing.matched, pairing.closeness); };
  const auto consider = [&](const Cells& names) {
    Pairing pairing = pair_up(names, inputs);
    const bool fits = pairing.matched > 0;
    if (!best.empty() && rank(pairing) > rank(best[0])) best.clear();
    if (fits && (best.empty() || rank(pairing) == rank(best[0]))) best.push_back(std::move(pairing));
    return fits;
  };
  for (const Column* files : columns) {
    if (!consider(files->cells)) continue;
    for (const Column* folders : columns) {
      Cells paths = files->cells;
      for (std::size_t row = 0; row < paths.size(); ++row) paths[row] = folders->cells[row] + "/" + paths[row];
      if (folders != files) consider(paths);
    }
  }
  return best;
}

std::vector<const Column*> columns_where(const Sheet& sheet, const std::function<bool(const Column&)>& holds) {
  std::vector<const Column*> found;
  for (const Column& column : sheet.columns) {
    if (holds(column)) found.push_back(&column);
  }
  return found;
}

/// Keeps only the columns that pass the test, unless none does.
void prefer(std::vector<const Column*>& columns, const std::function<bool(const Column*)>& passes) {
  if (std::ranges::any_of(columns, passes)) std::erase_if(columns, std::not_fn(passes));
}

const Column& column_of_classes(const Sheet& sheet, const std::vector<InputSource>& inputs, const Labels& labels) {
  const auto holds_classes = [&](const Column& column) {
    const auto is_class = [&](const std::string& cell) { return is_number_or_label(cell, labels); };
    return 2 * std::ranges::count_if(column.cells, is_class) >= std::ssize(column.cells);
  };
  std::vector<const Column*> found =
      columns_where(sheet, [](const Column& column) { return heads_classes(column.heading); });
  if (found.empty()) found = columns_where(sheet, holds_classes);
  require(!found.empty(), "no column holds classes. Write whole numbers from 0, under the heading label.");
  prefer(found, [&](const Column* column) { return holds_classes(*column); });
  prefer(found, [](const Column* column) {
    return std::ranges::any_of(column->cells, [](const auto& cell) { return number_in(cell).has_value(); });
  });
  prefer(found, [&](const Column* column) { return pair_up(column->cells, inputs).matched < std::ssize(inputs); });
  prefer(found, [](const Column* column) { return !column->counts_rows(); });
  const auto is_like_first = [&](const Column* column) { return column->cells == found[0]->cells; };
  require(std::ranges::all_of(found, is_like_first),
          "{} columns could hold the classes. Head only the right one with label.", found.size());
  return *found[0];
}

/// Returns the class that a cell names. Only the first warning about a class goes into `notices`.
Index class_at(const std::string& cell, std::size_t line, const Labels& labels, std::vector<Notice>& notices) {
  require(!cell.empty(), "row {} has no class. Fill it in.", line);
  const ChosenClass chosen = concerning(fmt::format("row {}", line), [&] { return class_in(cell, labels); });
  if (!chosen.warning.empty() && notices.empty()) notices.push_back({Severity::kWarning, chosen.warning});
  return chosen.position;
}

void add_in_order(const Cells& cells, const std::vector<std::size_t>& lines, const std::vector<InputSource>& inputs,
                  const Labels& labels, ReportOptions& options) {
  for (std::size_t row = 0; row < cells.size(); ++row) {
    options.targets.push_back(class_at(cells[row], lines[row], labels, options.notices));
  }
  const auto notice =
      pairing_notice("The list of targets", inputs, "To pair them by name, add a column of file names.");
  if (notice) options.notices.push_back(*notice);
}

/// Files of one name in two folders are different inputs, so each needs a row of its own.
void require_own_rows(const Pairing& pairing, const std::vector<InputSource>& inputs) {
  std::map<std::size_t, std::size_t> taken_by;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const auto [other, is_new] = taken_by.emplace(pairing.rows[input][0], input);
    require(is_new, "one row fits both {} and {}. Give each a row, with its whole path.", inputs[other->second].name,
            inputs[input].name);
  }
}

void add_from_sheet(const Sheet& sheet, const std::vector<InputSource>& inputs, const Labels& labels,
                    ReportOptions& options) {
  const Column& classes = column_of_classes(sheet, inputs, labels);
  const auto others = columns_where(sheet, [&](const Column& column) { return &column != &classes; });
  const std::vector<Pairing> pairings = best_pairings(others, inputs);
  if (pairings.empty()) {
    const auto names_files = [](const Column* column) {
      return is_image_file(column->cells[0]) || extension_of(column->cells[0]) == ".npy";
    };
    require(std::ranges::none_of(others, names_files) && (others.empty() || sheet.lines.size() == inputs.size()),
            "it has no class for {}. Add a row with that name.", inputs.front().name);
    return add_in_order(classes.cells, sheet.lines, inputs, labels, options);
  }
  const auto class_of = [&](std::size_t row) {
    return class_at(classes.cells[row], sheet.lines[row], labels, options.notices);
  };
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const std::string& name = inputs[input].name;
    require(!pairings[0].rows[input].empty(), "it has no class for {}. Add a row with that name.", name);
    const std::size_t first = pairings[0].rows[input][0];
    options.targets.push_back(class_of(first));
    for (const Pairing& pairing : pairings) {
      for (const std::size_t row : pairing.rows[input]) {
        require(class_of(row) == options.targets.back(),
                "rows {} and {} both fit {}, and give it different classes. Remove one, or write the whole paths.",
                sheet.lines[first], sheet.lines[row], name);
      }
    }
  }
  require_own_rows(pairings[0], inputs);
}

}  // namespace

ChosenClass class_in(const std::string& text, const Labels& labels) {
  const std::optional<double> number = number_in(text);
  if (!number) return {class_named(labels, text)};
  const bool is_whole = std::abs(*number) < 1e15 && *number == std::floor(*number);
  const ChosenClass chosen = is_whole ? class_numbered(labels, static_cast<Index>(*number)) : ChosenClass{-1};
  require(chosen.position >= 0, "{} is not a class. Write whole numbers from 0.", printable(text));
  return chosen;
}

void add_targets(const Arguments& arguments, const std::vector<InputSource>& inputs, const Labels& labels,
                 ReportOptions& options) {
  const std::string& path = arguments.targets;
  options.analysis.files_read.emplace_back(path);
  if (extension_of(path) == ".npy" || extension_of(path) == ".npz") {
    Cells cells;
    for (const double value : read_array(path).values) cells.push_back(fmt::format("{}", value));
    std::vector<std::size_t> lines(cells.size());
    std::iota(lines.begin(), lines.end(), 1);
    return concerning(path, [&] { add_in_order(cells, lines, inputs, labels, options); });
  }
  const std::string bytes = read_file(path, limits::kTextBytes);
  concerning(path, [&] {
    add_from_sheet(sheet_of(parse_records(bytes, arguments.encoding).rows, labels), inputs, labels, options);
  });
}

}  // namespace incompat::tool

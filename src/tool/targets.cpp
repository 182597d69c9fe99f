#include "tool/targets.hpp"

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

std::optional<Index> class_if_any(const std::string& cell, const Labels& labels) {
  try {
    return class_in(cell, labels).position;
  } catch (const InvalidInput&) {
    return std::nullopt;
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
  const auto is_class = [&](const std::string& cell) { return number_in(cell) || class_if_any(cell, labels); };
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
    const auto is_class = [&](const std::string& cell) { return number_in(cell) || class_if_any(cell, labels); };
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

class TargetReader {
 public:
  TargetReader(const std::vector<InputSource>& inputs, const Labels& labels) : inputs_(&inputs), labels_(&labels) {}

  Targets in_order(const Cells& cells, const std::vector<std::size_t>& lines) {
    for (std::size_t row = 0; row < cells.size(); ++row) targets_.classes.push_back(class_at(cells[row], lines[row]));
    if (auto notice =
            pairing_notice("The list of targets", *inputs_, "To pair them by name, add a column of file names.")) {
      targets_.notices.push_back(std::move(*notice));
    }
    return targets_;
  }

  Targets from(const Sheet& sheet) {
    const Column& classes = column_of_classes(sheet, *inputs_, *labels_);
    const auto others = columns_where(sheet, [&](const Column& column) { return &column != &classes; });
    const std::vector<Pairing> pairings = best_pairings(others, *inputs_);
    if (pairings.empty()) {
      const auto names_files = [](const Column* column) {
        return is_image_file(column->cells[0]) || extension_of(column->cells[0]) == ".npy";
      };
      require(std::ranges::none_of(others, names_files) && (others.empty() || sheet.lines.size() == inputs_->size()),
              "it has no class for {}. Add a row with that name.", inputs_->front().name);
      return in_order(classes.cells, sheet.lines);
    }
    for (std::size_t input = 0; input < inputs_->size(); ++input) {
      targets_.classes.push_back(class_of(input, pairings, classes, sheet.lines));
    }
    require_own_rows(pairings[0]);
    return targets_;
  }

 private:
  Index class_at(const std::string& cell, std::size_t line) {
    require(!cell.empty(), "row {} has no class. Fill it in.", line);
    const ChosenClass chosen = concerning(fmt::format("row {}", line), [&] { return class_in(cell, *labels_); });
    if (!chosen.warning.empty() && targets_.notices.empty())
      targets_.notices.push_back({Severity::kWarning, chosen.warning});
    return chosen.position;
  }

  Index class_of(std::size_t input, const std::vector<Pairing>& pairings, const Column& classes,
                 const std::vector<std::size_t>& lines) {
    const std::string& name = (*inputs_)[input].name;
    require(!pairings[0].rows[input].empty(), "it has no class for {}. Add a row with that name.", name);
    const std::size_t first = pairings[0].rows[input][0];
    const Index found = class_at(classes.cells[first], lines[first]);
    for (const Pairing& pairing : pairings) {
      for (const std::size_t row : pairing.rows[input]) {
        require(class_at(classes.cells[row], lines[row]) == found,
                "rows {} and {} both fit {}, and give it different classes. Remove one, or write the whole paths.",
                lines[first], lines[row], name);
      }
    }
    return found;
  }

  /// Files of one name in two folders are different inputs, so each needs a row of its own.
  void require_own_rows(const Pairing& pairing) const {
    std::map<std::size_t, std::size_t> taken_by;
    for (std::size_t input = 0; input < inputs_->size(); ++input) {
      const auto [other, is_new] = taken_by.emplace(pairing.rows[input][0], input);
      require(is_new, "one row fits both {} and {}. Give each a row, with its whole path.",
              (*inputs_)[other->second].name, (*inputs_)[input].name);
    }
  }

  const std::vector<InputSource>* inputs_;
  const Labels* labels_;
  Targets targets_;
};

}  // namespace

ChosenClass class_in(const std::string& text, const Labels& labels) {
  const std::optional<double> number = number_in(text);
  if (!number) return {class_named(labels, text)};
  const bool is_whole = std::abs(*number) < 1e15 && *number == std::floor(*number);
  const ChosenClass chosen = is_whole ? class_numbered(labels, static_cast<Index>(*number)) : ChosenClass{-1};
  require(chosen.position >= 0, "{} is not a class. Write whole numbers from 0.", printable(text));
  return chosen;
}

Targets read_targets(const std::string& path, const std::string& encoding, const std::vector<InputSource>& inputs,
                     const Labels& labels) {
  TargetReader reader(inputs, labels);
  if (extension_of(path) == ".npy" || extension_of(path) == ".npz") {
    Cells cells;
    for (const double value : read_array(path).values) cells.push_back(fmt::format("{}", value));
    std::vector<std::size_t> lines(cells.size());
    std::iota(lines.begin(), lines.end(), 1);
    return concerning(path, [&] { return reader.in_order(cells, lines); });
  }
  const std::string bytes = read_file(path, limits::kTextBytes);
  return concerning(path, [&] { return reader.from(sheet_of(parse_records(bytes, encoding).rows, labels)); });
}

}  // namespace incompat::tool

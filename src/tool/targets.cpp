// Reads the classes that --target and --targets name.
#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "inputs/classes.hpp"
#include "inputs/join.hpp"
#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"
#include "tool/table_rows.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

using Labels = std::vector<std::string>;

/// Tells the cells that could be a class from others. It is asked about every cell of a table, so it only looks up.
class ClassWords {
 public:
  explicit ClassWords(const Labels& labels) {
    for (const std::string& label : labels) {
      words_.insert(lower(trim(label)));
      for (const std::string& synonym : split(label, ',')) words_.insert(lower(trim(synonym)));
    }
  }

  [[nodiscard]] bool has_label(const std::string& cell) const { return words_.contains(lower(cell)); }

  bool operator()(const std::string& cell) const {
    return number_in_cell(cell) || has_label(cell) || cell.starts_with("label:") || cell.starts_with("position:");
  }

 private:
  std::set<std::string> words_;
};

bool heads_classes(const std::string& cell) {
  const std::string word = lower(cell);
  return word == "label" || word == "class" || word == "target";
}

struct Sheet {
  std::vector<TextColumn> columns;
  std::vector<std::size_t> lines;
  bool has_header = false;
};

/// The body starts under the heading of the classes, or else at the first row that holds a class.
Sheet sheet_of(const std::vector<TextRow>& rows, const ClassWords& is_class) {
  auto body =
      std::ranges::find_if(rows, [](const TextRow& row) { return std::ranges::any_of(row.cells, heads_classes); });
  // pandas heads a series without a name with an empty cell and 0.
  if (body == rows.end() && !rows.empty() && rows[0].cells == Labels{"", "0"}) body = rows.begin();
  body = body != rows.end() ? body + 1 : std::ranges::find_if(rows, [&](const TextRow& row) {
    return std::ranges::any_of(row.cells, std::cref(is_class));
  });
  require(body != rows.end(), "it lists no class. Write one whole number for each input.");

  const std::span below(body, rows.end());
  Sheet sheet{text_columns({}, below), {}};
  sheet.has_header = body != rows.begin() && body[-1].cells.size() >= sheet.columns.size();
  for (std::size_t i = 0; sheet.has_header && i < sheet.columns.size(); ++i) {
    sheet.columns[i].heading = body[-1].cells[i];
  }
  for (const TextRow& row : below) sheet.lines.push_back(row.line);
  std::erase_if(sheet.columns, [&](const TextColumn& column) {
    return !heads_classes(column.heading) && std::ranges::all_of(column.cells, &std::string::empty);
  });
  return sheet;
}

const TextColumn& column_of_classes(const Sheet& sheet, const std::vector<InputSource>& inputs,
                                    const ClassWords& is_class) {
  const auto holds_classes = [&](const TextColumn* column) {
    return 2 * std::ranges::count_if(column->cells, std::cref(is_class)) >= std::ssize(column->cells);
  };
  std::vector<const TextColumn*> found;
  for (const TextColumn& column : sheet.columns) {
    if (heads_classes(column.heading) || holds_classes(&column)) found.push_back(&column);
  }
  require(!found.empty(), "no column holds classes. Write whole numbers from 0, under the heading label.");
  const auto prefer = [&](const std::function<bool(const TextColumn*)>& passes) {
    if (found.size() > 1 && std::ranges::any_of(found, passes)) std::erase_if(found, std::not_fn(passes));
  };
  prefer([](const TextColumn* column) { return heads_classes(column->heading); });
  prefer([&](const TextColumn* column) { return !sheet.has_header || !column->is_index(); });
  prefer([](const TextColumn* column) { return !column->is_headed_as_names(); });
  prefer(holds_classes);
  // The model's own labels are certain, while a data set may number its classes in its own way.
  prefer([](const TextColumn* column) { return column->is_text(); });
  prefer([&](const TextColumn* column) { return NamedThings(column->cells).fit(inputs).matched < std::ssize(inputs); });
  prefer([](const TextColumn* column) { return !column->counts_rows(); });
  const auto is_like_first = [&](const TextColumn* column) { return column->cells == found[0]->cells; };
  require(std::ranges::all_of(found, is_like_first),
          "{} columns could hold the classes. Head only the right one with label.", found.size());
  return *found[0];
}

/// Refuses numbers that give other classes than a column of the model's labels beside them.
void require_same_classes(const TextColumn& words, const std::vector<std::vector<Index>>& rows, const Labels& labels,
                          const std::vector<Index>& targets) {
  for (std::size_t input = 0; input < rows.size(); ++input) {
    const std::string& word = words.cells[rows[input][0]];
    const Index target = targets[input];
    if (target >= std::ssize(labels)) continue;
    require(ClassWords({labels[target]}).has_label(word),
            "it calls the class {} '{}', and the model calls it '{}'. Head the column of names with label.", target,
            printable(word), printable(labels[target]));
  }
}

void add_from_sheet(const Sheet& sheet, const Arguments& arguments, const std::vector<InputSource>& inputs,
                    const Labels& labels, ReportOptions& options) {
  const ClassWords is_class(labels);
  const TextColumn& classes = column_of_classes(sheet, inputs, is_class);
  const auto holds_labels = [&](const TextColumn& column) {
    return column.is_text() &&
           std::ranges::all_of(column.cells, [&](const auto& cell) { return is_class.has_label(cell); });
  };
  std::vector<TextColumn> others;
  for (const TextColumn& column : sheet.columns) {
    if (&column != &classes) others.push_back(column);
  }
  const auto rows = rows_for_inputs({"The list of targets", "class", others, sheet.lines}, arguments, inputs, options);
  const ClassReader reader(labels, classes.cells);
  const auto class_at = [&](Index row) {
    require(!classes.cells[row].empty(), "row {} has no class. Fill it in.", sheet.lines[row]);
    return concerning(fmt::format("row {}", sheet.lines[row]), [&] { return reader.position_of(classes.cells[row]); });
  };
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    options.targets.push_back(class_at(rows[input][0]));
    for (const Index row : rows[input]) {
      require(class_at(row) == options.targets.back(),
              "rows {} and {} both fit {}, and give it different classes. Remove one, or write the whole paths.",
              sheet.lines[rows[input][0]], sheet.lines[row], inputs[input].name);
    }
  }
  for (const TextColumn& column : others) {
    const bool names_classes = lower(column.heading).ends_with("name") || lower(column.heading) == "category";
    if (names_classes && holds_labels(column)) require_same_classes(column, rows, labels, options.targets);
  }
}

Sheet sheet_of_array(const Array& array) {
  Sheet sheet{{{"label", {}}}, std::vector<std::size_t>(array.values.size())};
  for (const double value : array.values) sheet.columns[0].cells.push_back(fmt::format("{}", value));
  std::iota(sheet.lines.begin(), sheet.lines.end(), 1);
  return sheet;
}

}  // namespace

Index class_in(const std::string& text, const Labels& labels) { return ClassReader(labels, {text}).position_of(text); }

void add_targets(const Arguments& arguments, const std::vector<InputSource>& inputs, const Labels& labels,
                 ReportOptions& options) {
  const std::string& path = arguments.targets;
  options.analysis.files_read.emplace_back(path);
  Sheet sheet;
  if (extension_of(path) == ".npy" || extension_of(path) == ".npz") {
    sheet = sheet_of_array(read_array(path));
  } else {
    const std::string bytes = read_file(path, limits::kTextBytes);
    sheet =
        concerning(path, [&] { return sheet_of(parse_records(bytes, arguments.encoding).rows, ClassWords(labels)); });
  }
  concerning(path, [&] { add_from_sheet(sheet, arguments, inputs, labels, options); });
}

}  // namespace incompat::tool

#include "inputs/name_column.hpp"

#include <algorithm>

#include "inputs/join.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

bool is_heading_among(const std::string& heading, std::initializer_list<std::string_view> words) {
  std::string plain = lower(heading);
  std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return std::ranges::find(words, plain) != words.end();
}

bool is_headed_as_classes(const TextColumn& column) {
  return is_heading_among(column.heading,
                          {"class", "classname", "classid", "label", "labelname", "category", "target"});
}

bool holds_file_names(const TextColumn& column) { return std::ranges::any_of(column.cells, is_file_name); }

/// Whether the column could tell the inputs apart, whatever they are called.
bool may_identify(const TextColumn& column, const std::vector<InputSource>& inputs) {
  if (holds_file_names(column)) return true;
  if (column.counts_rows()) return false;
  if (column.is_headed_as_names()) return true;
  if (column.is_index() && !column.is_text() && !inputs.empty() && inputs[0].file.empty()) {
    // The rows of a stack have no names. Only their positions, in another order, could be meant for them.
    return std::ranges::all_of(column.cells, [&](const std::string& cell) {
      return parse_number(cell).value_or(NAN) < static_cast<double>(inputs.size());
    });
  }
  if (is_headed_as_classes(column) || is_heading_among(column.heading, {"width", "height", "area", "fold", "split"})) {
    return false;
  }
  const auto is_fraction = [](const std::string& cell) {
    const double value = number_in_cell(cell).value_or(0);
    return value != std::floor(value);
  };
  const std::set<std::string_view> distinct(column.cells.begin(), column.cells.end());
  return distinct.size() == column.cells.size() && !distinct.contains("") && column.cells.size() == inputs.size() &&
         std::ranges::none_of(column.cells, is_fraction);
}

/// The columns that are most like names. Numbers in another column may equal the inputs' stems by chance.
std::vector<const TextColumn*> likeliest_names(const std::vector<TextColumn>& columns, std::size_t inputs) {
  std::vector<const TextColumn*> found;
  for (const TextColumn& column : columns) {
    if (!column.counts_rows() || column.is_headed_as_names() || column.cells.size() == inputs) found.push_back(&column);
  }
  const auto prefer = [&](const auto& passes) {
    if (std::ranges::any_of(found, passes)) std::erase_if(found, std::not_fn(passes));
  };
  prefer([](const TextColumn* column) { return holds_file_names(*column); });
  prefer([](const TextColumn* column) { return column->is_headed_as_names() || column->is_text(); });
  return found;
}

/// Whether the row that fits some input has that input's folder in this column.
bool names_some_folder(const TextColumn& column, const NamedThings::Fit& fit, const std::vector<InputSource>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (fit.things[i].empty() || inputs[i].file.empty()) continue;
    std::string cell = "/" + column.cells[fit.things[i][0]];
    std::ranges::replace(cell, '\\', '/');
    if (!cell.ends_with('/')) cell += '/';
    const std::filesystem::path file = std::filesystem::absolute(inputs[i].file).lexically_normal();
    if (cell.ends_with("/" + file.parent_path().filename().string() + "/")) return true;
  }
  return false;
}

/// The way to name the rows that fits the inputs best so far.
struct BestNaming {
  void consider(const TextColumn& of_files, std::vector<std::string> its_names, NamedThings::Fit its_fit) {
    const auto order = std::pair(its_fit.matched, its_fit.closeness) <=> std::pair(fit.matched, fit.closeness);
    if (std::is_eq(order) && its_fit.things != fit.things) rival = &of_files;
    if (std::is_gt(order)) *this = {&of_files, nullptr, std::move(its_names), std::move(its_fit)};
  }

  const TextColumn* column = nullptr;
  const TextColumn* rival = nullptr;  ///< fits as well, and pairs the rows otherwise
  std::vector<std::string> names;
  NamedThings::Fit fit;
};

}  // namespace

bool TextColumn::is_headed_as_names() const {
  return is_heading_among(heading, {"file", "filename", "fname", "filepath", "path", "name", "stem", "input", "id",
                                    "image", "imageid", "imagename", "imagepath", "imagefile", "img", "sampleid"});
}

bool TextColumn::counts_rows() const {
  const double first = cells.empty() ? -1 : parse_number(cells[0]).value_or(-1);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (parse_number(cells[i]) != first + static_cast<double>(i)) return false;
  }
  return first == 0 || first == 1;
}

bool TextColumn::is_text() const {
  return std::ranges::none_of(cells, [](const std::string& cell) { return number_in_cell(cell).has_value(); }) &&
         !std::ranges::all_of(cells, is_missing);
}

std::vector<TextColumn> text_columns(const std::vector<std::string>& header, std::span<const TextRow> rows) {
  std::size_t width = header.size();
  for (const TextRow& row : rows) width = std::max(width, row.cells.size());
  std::vector<TextColumn> columns(width);
  for (std::size_t i = 0; i < width; ++i) {
    if (i < header.size()) columns[i].heading = header[i];
    for (const TextRow& row : rows) columns[i].cells.push_back(i < row.cells.size() ? row.cells[i] : "");
  }
  return columns;
}

std::vector<std::string> names_of_rows(const std::vector<TextColumn>& columns, const std::vector<InputSource>& inputs) {
  const std::vector<const TextColumn*> candidates = likeliest_names(columns, inputs.size());
  BestNaming best;
  for (const TextColumn* files : candidates) {
    const NamedThings::Fit alone = NamedThings(files->cells).fit(inputs);
    if (alone.matched == 0) continue;
    bool has_folders = false;
    for (const TextColumn& folders : columns) {
      // An image in one class's folder may have a box of another class.
      if (&folders == files || (alone.doubt.empty() && is_headed_as_classes(folders))) continue;
      std::vector<std::string> paths = files->cells;
      for (std::size_t row = 0; row < paths.size(); ++row) paths[row] = folders.cells[row] + "/" + paths[row];
      NamedThings::Fit fit = NamedThings(paths).fit(inputs);
      if (!names_some_folder(folders, fit, inputs)) continue;
      has_folders = has_folders || folders.is_text();  // then the file's name alone could be a namesake's
      best.consider(*files, std::move(paths), std::move(fit));
    }
    if (!has_folders) best.consider(*files, files->cells, alone);
  }
  if (best.column != nullptr && (best.fit.matched == std::ssize(inputs) || best.column->is_headed_as_names() ||
                                 best.column->is_text() || may_identify(*best.column, inputs))) {
    if (best.rival != nullptr) {
      refuse("the columns '{}' and '{}' both name the inputs, in different orders. Remove one.",
             printable(best.column->heading), printable(best.rival->heading));
    }
    return best.names;
  }
  for (const TextColumn* column : candidates) {
    if (may_identify(*column, inputs) && (holds_file_names(*column) || column->is_headed_as_names())) {
      return column->cells;
    }
  }
  for (const TextColumn& column : columns) {
    if (!may_identify(column, inputs)) continue;
    refuse(
        "a column holds names such as '{}', which fit no input. Write the inputs' names there, or remove it if the "
        "rows are in the inputs' order.",
        printable(column.cells[0]));
  }
  return {};
}

}  // namespace incompat::detail

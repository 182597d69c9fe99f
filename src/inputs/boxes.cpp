#include "inputs/boxes.hpp"

#include <algorithm>
#include <map>

#include "inputs/name_column.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Which of a table's columns hold a box.
struct BoxColumns {
  std::vector<TableColumn> corners;
  bool has_sizes = false;  ///< the last two are the width and the height
};

BoxColumns box_columns_named(const std::vector<std::string>& header) {
  const auto position_of = [&](std::initializer_list<std::string_view> names) -> std::optional<std::size_t> {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find(header, name, lower);
      if (found != header.end()) return found - header.begin();
    }
    return std::nullopt;
  };
  const auto right = position_of({"x2", "xmax", "x_max", "right"});
  BoxColumns columns{.corners = {}, .has_sizes = !right};
  for (const std::optional<std::size_t>& found :
       {position_of({"x1", "xmin", "x_min", "left", "x"}), position_of({"y1", "ymin", "y_min", "top", "y"}),
        right ? right : position_of({"w", "width"}),
        right ? position_of({"y2", "ymax", "y_max", "bottom"}) : position_of({"h", "height"})}) {
    if (!found) refuse("its header names no box. Head the columns file, x1, y1, x2, y2.");
    columns.corners.push_back({*found, header[*found]});
  }
  return columns;
}

BoxColumns box_columns_unnamed(std::size_t width) {
  require(width == kCorners || width == kCorners + 1,
          "it has {} columns and no header. Head them file, x1, y1, x2, y2.", width);
  BoxColumns columns;
  for (std::size_t i = width - kCorners; i < width; ++i) columns.corners.push_back({i, ""});
  return columns;
}

char decimal_mark_of_boxes(const Records& records, const BoxColumns& columns) {
  try {
    return decimal_mark(records.rows, columns.corners, records.separator, "");
  } catch (const InvalidInput&) {
    refuse(
        "its numbers could have decimal marks or thousands marks. Write them without thousands marks, with a point.");
  }
}

/// Empty if the row's cells are.
std::optional<Array> box_in(const TextRow& row, const BoxColumns& columns, char decimal) {
  std::vector<std::string> cells;
  for (const TableColumn& column : columns.corners) {
    cells.push_back(column.position < row.cells.size() ? row.cells[column.position] : "");
  }
  if (std::ranges::all_of(cells, is_missing)) return std::nullopt;
  Vector box(kCorners);
  for (Index i = 0; i < kCorners; ++i) {
    box[i] = number_in_cell(cells[i], decimal).value_or(NAN);
    require(std::isfinite(box[i]), "line {} has '{}' for a corner of a box. Give a number.", row.line,
            printable(cells[i]));
  }
  if (columns.has_sizes) box.tail(2) += box.head(2);
  // If one row holds a width and a height, the others do too, even where they could be corners.
  require((box.tail(2).array() >= box.head(2).array()).all(),
          "the box on line {} ends before it starts. Give x1, y1, x2, y2, and not a width and a height.", row.line);
  return Array{{1, kCorners}, box};
}

/// One table has one unit.
void settle_unit(std::vector<std::optional<Array>>& boxes) {
  bool has_fractions = false;
  bool has_pixels = false;
  for (const std::optional<Array>& box : boxes) {
    if (!box || is_unit_box(*box) || box->values.isZero(0)) continue;
    (are_fractions(*box) ? has_fractions : has_pixels) = true;
  }
  require(!has_fractions || !has_pixels, "it has boxes in pixels and boxes in fractions. Give all in one unit.");
  for (std::optional<Array>& box : boxes) {
    if (!box || !is_unit_box(*box) || has_pixels) continue;
    require(has_fractions,
            "the box 0, 0, 1, 1 could be one pixel or the whole image. Give it in pixels, or as a mask.");
    mark_as_fractions(*box);
  }
}

void add_box(const Array& box, std::optional<Region>& region) {
  if (!region) region = Region{.values = {}, .are_boxes = true};
  Vector& corners = region->values.values;
  corners.conservativeResize(corners.size() + kCorners);
  corners.tail(kCorners) = box.values;
  region->values.shape = {corners.size() / kCorners, kCorners};
}

}  // namespace

BoxTable parse_boxes(std::string_view bytes, const std::string& encoding, const std::vector<InputSource>& inputs) {
  Records records = parse_records(bytes, encoding);
  std::vector<TextRow>& rows = records.rows;
  rows = without_title(std::move(rows));
  std::vector<std::string> header;
  const auto is_number = [](const std::string& cell) { return number_in_cell(cell).has_value(); };
  if (!rows.empty() && std::ranges::none_of(rows[0].cells, is_number)) {
    header = rows[0].cells;
    rows.erase(rows.begin());
  }
  require(!rows.empty(), "it holds no box. Give a row of x1, y1, x2, y2 for each.");
  const BoxColumns columns = header.empty() ? box_columns_unnamed(rows[0].cells.size()) : box_columns_named(header);
  const char decimal = decimal_mark_of_boxes(records, columns);
  std::vector<std::optional<Array>> boxes;
  boxes.reserve(rows.size());
  for (const TextRow& row : rows) boxes.push_back(box_in(row, columns, decimal));
  settle_unit(boxes);

  std::vector<TextColumn> others = text_columns(header, rows);
  if (header.empty() && columns.corners[0].position == 1) others[0].heading = "file";
  for (const TableColumn& corner : columns.corners) others[corner.position].cells.clear();
  std::erase_if(others, [](const TextColumn& column) { return column.cells.empty(); });
  const std::vector<std::string> names = names_of_rows(others, inputs);

  BoxTable table;
  std::map<std::string, std::size_t> places;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t place = names.empty() ? row : places.emplace(names[row], places.size()).first->second;
    if (place == table.regions.size()) {
      table.regions.emplace_back();
      if (!names.empty()) table.names.push_back(names[row]);
    }
    if (const std::optional<Array>& box = boxes[row]) add_box(*box, table.regions[place]);
  }
  return table;
}

bool are_fractions(const Array& boxes) {
  const auto values = boxes.values.array();
  const bool may_be_boxes = values.size() == kCorners || (!boxes.shape.empty() && boxes.shape.back() == kCorners);
  return may_be_boxes && (values < 2).all() && (values != values.round()).any();
}

bool is_unit_box(const Array& boxes) {
  return boxes.values.size() == kCorners && boxes.values == Eigen::Vector4d(0, 0, 1, 1);
}

void mark_as_fractions(Array& unit_box) { unit_box.values.tail(2).setConstant(std::nextafter(1.0, 0.0)); }

}  // namespace incompat::detail

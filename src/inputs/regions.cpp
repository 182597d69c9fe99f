#include "inputs/regions.hpp"

#include "inputs/files.hpp"
#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

namespace fs = std::filesystem;

constexpr Index kCorners = 4;

Image mask_of_size(const Shape& size) {
  require_within_pixel_limit(size[0], size[1]);
  return {.height = size[0], .width = size[1], .channels = 1, .samples = std::vector<std::uint16_t>(size[0] * size[1])};
}

/// A pixel is inside a box if its centre is.
Image mask_of_boxes(Rows boxes, const Shape& size, std::string& doubt) {
  require(boxes.allFinite() && (boxes.rightCols(2).array() > boxes.leftCols(2).array()).all(),
          "a box of the region ends before it starts. Give x1, y1, x2, y2, and not a width and a height.");
  const Eigen::RowVector4d sides = Eigen::RowVector2d(size[1], size[0]).replicate(1, 2);
  if (boxes.size() > 0 && boxes.maxCoeff() <= 1 && (boxes.array() != boxes.array().round()).any()) {
    doubt = "The region's boxes lie from 0 to 1, so they are taken as shares of the image's width and height.";
    boxes.array().rowwise() *= sides.array();
  }
  Image mask = mask_of_size(size);
  for (const auto& given : boxes.rowwise()) {
    const auto box = (given.array() - 0.5).ceil().max(0).min(sides.array()).cast<Index>().eval();
    for (Index y = box[1]; y < box[3]; ++y)
      std::fill_n(mask.samples.begin() + y * mask.width + box[0], box[2] - box[0], mask.white);
  }
  return mask;
}

/// Resizes and crops a mask as its image was, to the nearest pixel. Any padding lies outside the region.
Array preprocessed(Image mask, const Input& input) {
  const Preprocessing of_image = input.preprocessing.value_or(Preprocessing{});
  const Preprocessing steps{.resize = of_image.resize,
                            .crop = of_image.crop,
                            .interpolation = "nearest",
                            .crop_rounds_down = of_image.crop_rounds_down,
                            .fit_inside = of_image.fit_inside};
  return preprocess(std::move(mask), steps, 1);
}

std::string key_of(const std::string& name) { return fs::path(name).replace_extension().generic_string(); }

/// Finds an input's entry by its whole name, then without its extension, and then without its folders too.
template <class Value>
const Value* entry_for(const std::map<std::string, Value>& entries, const std::string& name) {
  for (const std::string& key : {name, key_of(name), fs::path(name).stem().string()}) {
    if (entries.contains(key)) return &entries.at(key);
  }
  return nullptr;
}

/// The region is where a mask image is neither black nor transparent. If all its opaque pixels are black, it is those.
/// JPEG blurs edges, so there a pixel must reach half the brightest value.
Region region_in(const Image& mask, bool is_lossy) {
  using Samples = Eigen::Array<std::uint16_t, Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<const Samples> samples(mask.samples.data(), mask.channels, mask.height * mask.width);
  const bool has_alpha = mask.channels % 2 == 0;
  const Eigen::ArrayXd brightest =
      samples.topRows(mask.channels - (has_alpha ? 1 : 0)).colwise().maxCoeff().cast<double>();
  Eigen::ArrayX<bool> inside = brightest > (is_lossy ? brightest.maxCoeff() / 2 : 0);
  if (has_alpha) {
    const Eigen::ArrayX<bool> is_opaque = samples.bottomRows(1).transpose() > 0;
    inside = inside && is_opaque;
    if (!inside.any() && !is_opaque.all()) inside = is_opaque;
  }
  require(!inside.all() || (samples.colwise() - samples.col(0)).isZero(0),
          "the mask has several colours, and none is black. Make it black or transparent outside the region.");
  return {{{mask.height, mask.width}, inside.cast<double>()}};
}

Region region_in_file(const fs::path& file) {
  if (!is_image_file(file)) return {read_array(file)};
  const Image mask = read_image(file, /*keeps_alpha=*/true);
  return concerning(file.string(), [&] { return region_in(mask, /*is_lossy=*/extension_of(file) != ".png"); });
}

/// Which of a table's columns hold a box, and which names its input.
struct BoxColumns {
  std::array<std::size_t, kCorners> corners{0, 1, 2, 3};
  bool has_sizes = false;  ///< the last two are the width and the height
  std::optional<std::size_t> name{};
};

BoxColumns columns_named(const std::vector<std::string>& header) {
  const auto position_of = [&](std::initializer_list<std::string_view> names) -> std::optional<std::size_t> {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find(header, name, lower);
      if (found != header.end()) return found - header.begin();
    }
    return std::nullopt;
  };
  const auto right = position_of({"x2", "xmax", "x_max", "right"});
  const std::array found{position_of({"x1", "xmin", "x_min", "left", "x"}),
                         position_of({"y1", "ymin", "y_min", "top", "y"}), right ? right : position_of({"w", "width"}),
                         right ? position_of({"y2", "ymax", "y_max", "bottom"}) : position_of({"h", "height"})};
  BoxColumns columns{.has_sizes = !right,
                     .name = position_of({"file", "filename", "path", "name", "image", "input", "id"})};
  for (std::size_t i = 0; i < found.size(); ++i) {
    require(found.at(i).has_value(), "its header names no box. Head the columns file, x1, y1, x2, y2.");
    columns.corners.at(i) = found.at(i).value_or(0);
  }
  return columns;
}

Eigen::Vector4d box_in(const TextRow& row, const BoxColumns& columns) {
  Eigen::Vector4d box;
  for (Index i = 0; i < kCorners; ++i) {
    const std::string cell = columns.corners.at(i) < row.cells.size() ? row.cells[columns.corners.at(i)] : "";
    box[i] = number_in_cell(cell).value_or(NAN);
    require(std::isfinite(box[i]), "line {} has '{}' for a corner of a box. Give a number.", row.line, printable(cell));
  }
  if (columns.has_sizes) box.tail(2) += box.head(2);
  return box;
}

}  // namespace

std::optional<Array> region_on_pixels(const Input& input, const Region& region, std::string& doubt) {
  const Geometry geometry(input);
  if (geometry.is_series || geometry.is_volume || geometry.height == 1) return std::nullopt;
  const Array& given = region.values;
  const bool is_from_image = !input.source_size.empty();
  const Shape size = is_from_image ? input.source_size : Shape{geometry.height, geometry.width};
  Shape shape = given.shape;
  std::erase(shape, 1);

  Image mask;
  if (shape == size && !region.are_boxes) {
    mask = mask_of_size(size);
    for (Index i = 0; i < given.values.size(); ++i) mask.samples[i] = given.values[i] != 0 ? mask.white : 0;
  } else if (region.are_boxes) {
    mask = mask_of_boxes(given.values.reshaped<Eigen::RowMajor>(given.values.size() / kCorners, kCorners), size, doubt);
  } else {
    return std::nullopt;
  }
  // An array has had its preprocessing already, and so its region is in its own pixels.
  return is_from_image ? preprocessed(std::move(mask), input) : preprocess(std::move(mask), {}, 1);
}

RegionSource::RegionSource(const GivenRegions& given, const std::vector<InputSource>* inputs)
    : given_(&given),
      inputs_(inputs),
      as_maps_{.name = "regions", .map = given.values, .file = given.file, .encoding = given.encoding} {
  if (given.of_input) return;
  std::error_code ignored;
  if (!given.values && fs::is_directory(given.file, ignored)) {
    list_folder();
  } else if (!given.values && is_table_file(given.file)) {
    concerning(given.file.string(), [&] { read_boxes(); });
  } else if (!given.values && is_image_file(given.file)) {
    in_order_.push_back(region_in_file(given.file));
  } else {
    require(inputs != nullptr, "a stream cannot take its regions from a stack. Give them by name, or with each input.");
    stack_.emplace(as_maps_, *inputs);
  }
  require(in_order_.empty() || inputs == nullptr || in_order_.size() == inputs->size(),
          "{} holds {} regions, and there are {} inputs. Give one for each, in a folder or a table by name.",
          given.file.string(), in_order_.size(), inputs == nullptr ? 0 : inputs->size());
  const auto is_named = [&](const InputSource& input) {
    return entry_for(files_, input.name) != nullptr || entry_for(boxes_, input.name) != nullptr;
  };
  if (stack_ || !in_order_.empty() || inputs == nullptr || std::ranges::any_of(*inputs, is_named)) return;
  refuse("{} has no region for any input. Name each as its input, such as '{}'.", given.file.string(),
         key_of(inputs->front().name));
}

void RegionSource::list_folder() {
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(given_->file, fs::directory_options::follow_directory_symlink |
                                                          fs::directory_options::skip_permission_denied)) {
    const fs::path& file = entry.path();
    if (!is_image_file(file) && extension_of(file) != ".npy") continue;
    const auto [earlier, is_new] = files_.emplace(key_of(file.lexically_relative(given_->file).string()), file);
    require(is_new, "{} and {} are both the region of one input. Remove one.", earlier->second.string(), file.string());
  }
}

void RegionSource::read_boxes() {
  std::vector<TextRow> rows =
      without_title(parse_records(read_file(given_->file, limits::kTextBytes), given_->encoding).rows);
  require(!rows.empty(), "it holds no box. Give a row of x1, y1, x2, y2 for each.");
  const std::vector<std::string> first = rows[0].cells;
  BoxColumns columns;
  const auto is_number = [](const std::string& cell) { return number_in_cell(cell).has_value(); };
  if (std::ranges::none_of(first, is_number)) {
    columns = columns_named(first);
    rows.erase(rows.begin());
  } else if (std::ssize(first) == kCorners + 1) {
    columns = {.corners = {1, 2, 3, 4}, .name = 0};
  } else {
    require(std::ssize(first) == kCorners, "it has {} columns and no header. Head them file, x1, y1, x2, y2.",
            first.size());
  }
  for (const TextRow& row : rows) {
    const Eigen::Vector4d box = box_in(row, columns);
    const bool is_named = columns.name && *columns.name < row.cells.size();
    Region& region = is_named ? boxes_[key_of(row.cells[*columns.name])] : in_order_.emplace_back();
    Vector& corners = region.values.values;
    corners.conservativeResize(corners.size() + kCorners);
    corners.tail(kCorners) = box;
    region.values.shape = {corners.size() / kCorners, kCorners};
    region.are_boxes = true;
  }
  require(!boxes_.empty() || !in_order_.empty(), "it holds no box. Give a row of x1, y1, x2, y2 for each.");
}

std::optional<Region> RegionSource::at(Index position, const std::string& name) const {
  if (given_->of_input) return given_->of_input(position);
  if (stack_) return Region{stack_->at(position)};
  if (position < std::ssize(in_order_)) return in_order_[position];
  if (const Region* boxes = entry_for(boxes_, name)) return *boxes;
  const fs::path* file = entry_for(files_, name);
  return file == nullptr ? std::nullopt : std::optional(region_in_file(*file));
}

std::optional<Notice> RegionSource::notice() const {
  if (stack_) return stack_->notice();
  if (in_order_.empty() || inputs_ == nullptr) return std::nullopt;
  return pairing_notice("The table of boxes", *inputs_, "To pair them by name, add a column headed file.");
}

}  // namespace incompat::detail

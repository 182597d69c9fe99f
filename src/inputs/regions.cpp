#include "inputs/regions.hpp"

#include "inputs/boxes.hpp"
#include "inputs/files.hpp"
#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

namespace fs = std::filesystem;

/// Fractions may be rounded, or stick out of the image a little.
constexpr double kMostOverhang = 0.05;

Image mask_of_size(const Shape& size) {
  require_within_pixel_limit(size[0], size[1]);
  return {.height = size[0], .width = size[1], .channels = 1, .samples = std::vector<std::uint16_t>(size[0] * size[1])};
}

/// A pixel is inside a box if its centre is.
Image mask_of_boxes(Rows boxes, const Shape& size) {
  require(boxes.allFinite() && (boxes.rightCols(2).array() > boxes.leftCols(2).array()).all(),
          "a box of the region ends before it starts. Give x1, y1, x2, y2, and not a width and a height.");
  const Eigen::RowVector4d sides = Eigen::RowVector2d(size[1], size[0]).replicate(1, 2);
  const auto is_in_fractions = [](const auto& box) { return are_fractions(Array::of(box.transpose())); };
  if (std::any_of(boxes.rowwise().begin(), boxes.rowwise().end(), is_in_fractions)) {
    require(
        boxes.maxCoeff() <= 1 + kMostOverhang,
        "the region's boxes are neither all fractions from 0 to 1 nor all in pixels. Give their corners in one unit.");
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

/// Whether the file is a JPEG, or a WebP without the chunk of its lossless kind.
bool is_lossy_file(const fs::path& file) {
  const std::string bytes = read_file(file);
  return bytes.starts_with("\xFF\xD8") || (bytes.starts_with("RIFF") && bytes.find("VP8L") == std::string::npos);
}

Region region_in_file(const fs::path& file) {
  if (extension_of(file) == ".npy" || extension_of(file) == ".npz") return {read_array(file)};
  const Image mask = read_image(file, /*keeps_alpha=*/true);
  return concerning(file.string(), [&] { return region_in(mask, is_lossy_file(file)); });
}

}  // namespace

std::optional<Array> region_on_pixels(const Input& input, const Region& region) {
  const Geometry geometry(input);
  if (geometry.is_series || geometry.is_volume || geometry.height == 1) return std::nullopt;
  const Array& given = region.values;
  const bool is_from_image = !input.source_size.empty();
  const Shape size = is_from_image ? input.source_size : Shape{geometry.height, geometry.width};
  Shape shape = given.shape;
  std::erase(shape, 1);

  Image mask;
  if (shape == size && !region.are_boxes) {
    require_plain_mask(given);
    mask = mask_of_size(size);
    for (Index i = 0; i < given.values.size(); ++i) mask.samples[i] = given.values[i] != 0 ? mask.white : 0;
  } else if (region.are_boxes) {
    mask = mask_of_boxes(given.values.reshaped<Eigen::RowMajor>(given.values.size() / kCorners, kCorners), size);
  } else {
    return std::nullopt;
  }
  // An array has had its preprocessing already, and so its region is in its own pixels.
  return is_from_image ? preprocessed(std::move(mask), input) : preprocess(std::move(mask), {}, 1);
}

void require_plain_mask(const Array& mask) {
  const auto values = mask.values.array();
  require((values >= 0).all() && ((values == 0).any() || values.size() == 0 || (values == values[0]).all()),
          "the region's mask has values from {} to {}, so 0 does not mark its outside. Give truth values, such as mask "
          "== 1.",
          values.size() == 0 ? 0 : values.minCoeff(), values.size() == 0 ? 0 : values.maxCoeff());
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
    read_boxes();
  } else if (!given.values && is_image_file(given.file)) {
    listed_.emplace_back(region_in_file(given.file));
  } else {
    require(inputs != nullptr, "a stream cannot take its regions from a stack. Give them by name, or with each input.");
    stack_.emplace(as_maps_, *inputs);
  }
  if (inputs == nullptr || stack_) return;
  if (named_) places_ = concerning(given.file.string(), [&] { return named_->regions_for(*inputs); });
  require_count(std::ssize(*inputs));
}

void RegionSource::require_count(Index inputs) const {
  require(named_ || listed_.empty() || std::ssize(listed_) == inputs,
          "{} holds {} regions, and there are {} inputs. Give one for each, in a folder or a table by name.",
          given_->file.string(), listed_.size(), inputs);
}

void RegionSource::list_folder() {
  std::vector<std::string> names;
  for (const InputFile& file : files_in_folder(given_->file)) {
    files_.push_back(file.path);
    names.push_back(as_utf8(fs::path(file.name).replace_extension().string()));
  }
  named_.emplace(std::move(names));
}

void RegionSource::read_boxes() {
  const std::string bytes = read_file(given_->file, limits::kTextBytes);
  const std::vector<InputSource> none;
  BoxTable table = concerning(given_->file.string(), [&] {
    return parse_boxes(bytes, given_->encoding, inputs_ != nullptr ? *inputs_ : none);
  });
  listed_ = std::move(table.regions);
  if (!table.names.empty()) named_.emplace(std::move(table.names));
}

std::optional<Index> RegionSource::place_of(Index position, const std::string& name) const {
  if (!named_) return position < std::ssize(listed_) ? std::optional(position) : std::nullopt;
  if (inputs_ != nullptr) return places_[position];
  const std::optional<Index> place = named_->at_most_one_for({InputSource{name, {}}})[0];
  if (!place) return std::nullopt;
  const std::string& owner = owners_.emplace(*place, name).first->second;
  require(owner == name, "one region fits both {} and {}. Name each input by its whole path.", owner, name);
  return place;
}

std::optional<Region> RegionSource::as_given(Index position, const std::string& name) const {
  if (given_->of_input) return given_->of_input(position);
  if (stack_) return Region{stack_->at(position)};
  const std::optional<Index> place = place_of(position, name);
  if (!place) return std::nullopt;
  return files_.empty() ? listed_[*place] : region_in_file(files_[*place]);
}

bool RegionSource::has_fractions() const {
  for (Index i = 0; !has_fractions_ && inputs_ != nullptr && i < std::ssize(*inputs_); ++i) {
    const std::optional<Region> other = as_given(i, (*inputs_)[i].name);
    if (other && are_fractions(other->values)) has_fractions_ = true;
  }
  has_fractions_ = has_fractions_.value_or(false);
  return has_fractions_ == true;
}

std::optional<Region> RegionSource::at(Index position, const std::string& name) const {
  std::optional<Region> region = as_given(position, name);
  if (!region || region->are_boxes) return region;
  // All boxes have one unit, so among fractions 0, 0, 1, 1 is the whole image, and not the two lower quadrants.
  if (are_fractions(region->values)) has_fractions_ = true;
  if (is_unit_box(region->values) && has_fractions()) mark_as_fractions(region->values);
  return region;
}

std::optional<Notice> RegionSource::notice() const {
  if (stack_) return stack_->notice();
  return is_in_order() && inputs_ != nullptr ? pairing_notice("The table of boxes", *inputs_) : std::nullopt;
}

void require_clear_order(const std::vector<GivenAttribution>& attributions, const std::optional<GivenRegions>& regions,
                         const std::vector<InputSource>& inputs) {
  const std::string doubt = doubt_about_order(inputs);
  if (doubt.empty()) return;
  for (const GivenAttribution& given : attributions) {
    if (!given.file.empty() && !MapStack(given, inputs).is_by_name()) refuse_order(given.file.string(), doubt);
  }
  if (regions && !regions->file.empty() && RegionSource(*regions, &inputs).is_in_order()) {
    refuse_order(regions->file.string(), doubt);
  }
}

}  // namespace incompat::detail

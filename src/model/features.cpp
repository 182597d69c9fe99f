#include "incompat/model/features.hpp"

#include <algorithm>
#include <numeric>

#include "io/file.hpp"
#include "model/geometry.hpp"
#include "model/maps.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::optional<EntryMap> as_entry_map(const Input& input, const Array& array) {
  const Geometry geometry(input);
  const Shape shape = squeezed(array.shape);
  const auto [channels, height, width] = std::tuple(geometry.channels, geometry.height, geometry.width);
  const Shape other = geometry.channels_last ? Shape{channels, height, width} : Shape{height, width, channels};
  const bool is_own = shape == squeezed(input.shape) || shape == squeezed({input.values.size()});
  // Where both orders fit, the map is taken to be laid out as the input's file was.
  if (geometry.is_image && shape == squeezed(other) && (!is_own || input.transposed)) {
    const Array whole{other, array.values};
    return EntryMap{(geometry.channels_last ? channels_last(whole) : channels_first(whole)).values};
  }
  if (is_own) return EntryMap{array.values};
  if (shape == squeezed({height, width}) || shape == squeezed({height * width})) {
    return EntryMap{geometry.to_entries(array.values), true};
  }
  return std::nullopt;
}

}  // namespace detail

using detail::require;

namespace {

Index positive_count(std::string_view digits, const std::string& text) {
  const Index count = detail::parse_integer(digits).value_or(0);
  require(count > 0, "'{}' needs positive whole numbers, as in grid:7, grid:4x6 or slic:50.", text);
  return count;
}

}  // namespace

Features::Features(const Input& input, const std::string& text) {
  const detail::Geometry geometry(input);
  std::string choice = text;
  if (choice.empty()) choice = geometry.is_image ? "grid:7" : "entries";
  if (choice == "entries") {
    kind_ = Kind::kEntries;
    shape_ = input.shape;
    owner_.resize(input.values.size());
    std::iota(owner_.begin(), owner_.end(), 0);
    count_entries(input.values.size());
  } else if (choice == "pixels" || choice.starts_with("grid:")) {
    kind_ = choice == "pixels" ? Kind::kPixels : Kind::kGrid;
    shape_ = {geometry.height, geometry.width};
    if (kind_ == Kind::kGrid) {
      const auto sides = detail::split(detail::lower(choice.substr(5)), 'x');
      shape_[0] = std::min(shape_[0], positive_count(sides.size() <= 2 ? sides.front() : "", choice));
      shape_[1] = std::min(shape_[1], positive_count(sides.back(), choice));
    }
    for (Index entry = 0; entry < input.values.size(); ++entry) {
      const Index row = geometry.pixel_of(entry) / geometry.width * shape_[0] / geometry.height;
      const Index column = geometry.pixel_of(entry) % geometry.width * shape_[1] / geometry.width;
      owner_.push_back(static_cast<std::int32_t>(row * shape_[1] + column));
    }
    count_entries(shape_[0] * shape_[1]);
  } else if (choice.starts_with("slic:")) {
    require(geometry.is_image, "slic needs an image, and the input has shape {}. Pass --layout, or other features.",
            detail::shape_text(input.shape));
    use_labels(input, detail::slic(input, positive_count(choice.substr(5), choice)));
  } else {
    require(!detail::extension_of(choice).empty(),
            "'{}' is not a kind of features. Use grid:N, grid:RxC, pixels, entries, slic:N or a .npy label map.",
            choice);
    const Array labels = detail::read_array(choice);
    detail::concerning(choice, [&] { use_labels(input, labels); });
  }
}

Features::Features(const Input& input, const Array& labels) { use_labels(input, labels); }

void Features::use_labels(const Input& input, const Array& labels) {
  const auto map = detail::as_entry_map(input, labels);
  if (!map) {
    detail::refuse("the label map has shape {}. It needs the input's shape, {}, or that of one of its planes.",
                   detail::shape_text(labels.shape), detail::shape_text(input.shape));
  }
  require(labels.values.allFinite() && (labels.values.array() == labels.values.array().floor()).all(),
          "the label map must hold whole numbers.");
  std::vector<double> distinct(labels.values.begin(), labels.values.end());
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  for (const double label : map->values) {
    owner_.push_back(static_cast<std::int32_t>(std::ranges::lower_bound(distinct, label) - distinct.begin()));
  }
  shape_ = {std::ssize(distinct)};
  count_entries(shape_[0]);
}

void Features::count_entries(Index count) {
  require(count <= limits::kFeatures, "{} features are past the limit of {}. Use a grid.", count, limits::kFeatures);
  sizes_ = Vector::Zero(count);
  for (const std::int32_t feature : owner_) sizes_[feature] += 1;
}

Vector Features::sum(const Vector& of_entries) const {
  require(of_entries.size() == std::ssize(owner_), "there are {} values for {} entries.", of_entries.size(),
          owner_.size());
  Vector result = Vector::Zero(count());
  for (Index entry = 0; entry < of_entries.size(); ++entry) result[owner_[entry]] += of_entries[entry];
  return result;
}

Vector Features::mean(const Vector& of_entries) const { return sum(of_entries).cwiseQuotient(sizes_); }

Vector Features::to_entries(const Vector& of_features) const {
  require(of_features.size() == count(), "there are {} values for {} features.", of_features.size(), count());
  return of_features(owner_);
}

}  // namespace incompat

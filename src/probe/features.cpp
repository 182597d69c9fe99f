#include "incompat/probe/features.hpp"

#include <algorithm>
#include <numeric>

#include "inputs/geometry.hpp"
#include "probe/maps.hpp"
#include "probe/removal.hpp"
#include "support/limits.hpp"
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
  const bool is_own = shape == squeezed(input.shape) || shape == squeezed({geometry.entries()});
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

Features::Features(const Input& input, const std::string& text)
    : Features(detail::FeatureChoice::parse(text).of(input)) {}

Features Features::grid(const Input& input, Grid cells) {
  require(cells.rows > 0 && cells.columns > 0, "a grid of {} × {} has no cells. Use positive numbers.", cells.rows,
          cells.columns);
  const detail::Geometry plane(input);
  const Index rows = std::min(plane.height, cells.rows);
  const Index columns = std::min(plane.width, cells.columns);
  Features features(Kind::kGrid, {rows, columns});
  for (Index entry = 0; entry < plane.entries(); ++entry) {
    const Index row = plane.pixel_of(entry) / plane.width * rows / plane.height;
    const Index column = plane.pixel_of(entry) % plane.width * columns / plane.width;
    features.owner_.push_back(static_cast<std::int32_t>(row * columns + column));
  }
  features.count_entries(rows * columns);
  return features;
}

Features Features::pixels(const Input& input) {
  const detail::Geometry plane(input);
  Features features = grid(input, {plane.height, plane.width});
  features.kind_ = Kind::kPixels;
  return features;
}

Features Features::entries(const Input& input) {
  Features features(Kind::kEntries, input.shape);
  features.owner_.resize(detail::Geometry(input).entries());
  std::iota(features.owner_.begin(), features.owner_.end(), 0);
  features.count_entries(std::ssize(features.owner_));
  return features;
}

Features Features::segments(const Input& input, Index count) {
  require(detail::Geometry(input).is_image,
          "slic needs an image, and the input has shape {}. Pass [[layout]], or other features.",
          detail::shape_text(input.shape));
  require(count > 0, "{} segments are too few. Use a positive number.", count);
  return {input, detail::slic(input, count)};
}

Features::Features(const Input& input, const Array& labels) {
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

#include "render/canvas.hpp"

namespace incompat::detail {
namespace {

constexpr Index kMostBars = 64;
constexpr Index kMostSignals = 8;
constexpr Index kPictureSide = 448;

/// Segments are stored as a list of values. Past this length a raster is smaller, and is used instead.
constexpr Index kMostSegments = 4096;
constexpr Index kSlicesInRow = 4;

}  // namespace

Canvas::Canvas(Index features) : kind_(features <= kMostBars ? Kind::kBars : Kind::kLines), columns_(features) {}

Canvas::Canvas(const Input& input, const Features& features) : Canvas(features.count()) {
  input_ = &input;
  features_ = &features;
  const Geometry plane(input);
  height_ = plane.height;
  width_ = plane.width;
  const bool are_entries = features.kind() == Features::Kind::kEntries;
  const bool are_in_time =
      features.kind() == Features::Kind::kTime || features.kind() == Features::Kind::kTimeAndChannels;
  if (plane.is_series || (are_in_time && !plane.is_volume)) {
    kind_ = input.layout == Layout::kTokens && std::ssize(input.entry_names) == features.count() ? Kind::kText
                                                                                                 : Kind::kSeries;
    return;
  }
  // One plane cannot show features that differ by channel.
  const bool is_named_list =
      plane.is_plain() && !are_entries && std::ssize(input.entry_names) == features.count() && plane.height == 1;
  if (is_named_list || features.kind() == Features::Kind::kChannels ||
      features.kind() == Features::Kind::kTimeAndChannels) {
    kind_ = Kind::kBars;
    return;
  }
  if (plane.is_volume) {
    choose_slices(plane);
    return;
  }
  const bool is_flat = !plane.is_image && (plane.height == 1 || (plane.channels == 1 && plane.height <= kMostSignals));
  if (is_flat && are_entries && plane.channels * plane.height <= kMostSignals) {
    if (plane.width < features.count()) kind_ = Kind::kLines;
    if (!input.entry_names.empty() && features.count() <= 4096) kind_ = Kind::kBars;
    rows_ = kind_ == Kind::kLines ? features.count() / plane.width : 1;
    columns_ = features.count() / rows_;
  } else if (!is_flat && features.kind() == Features::Kind::kSegments) {
    kind_ = Kind::kSegments;
  } else if (!is_flat) {
    kind_ = Kind::kRaster;
    rows_ = are_entries ? plane.height : features.shape()[0];
    columns_ = are_entries ? plane.width : features.shape()[1];
  }
}

/// Evenly spaced slices, in one row or in two.
void Canvas::choose_slices(const Geometry& volume) {
  const Index count = volume.depth < 2 * kSlicesInRow ? volume.depth : 2 * kSlicesInRow;
  for (Index i = 0; i < count; ++i) slices_.push_back((2 * i + 1) * volume.depth / (2 * count));
  const Index in_row = count < 2 * kSlicesInRow ? count : kSlicesInRow;
  height_ = count / in_row * (volume.height / volume.depth);
  width_ = in_row * volume.width;
  kind_ = features_->count() <= kMostSegments && features_->kind() != Features::Kind::kEntries ? Kind::kSegments
                                                                                               : Kind::kRaster;
  if (kind_ == Kind::kRaster) std::tie(rows_, columns_) = std::pair(height_, width_);
}

Index Canvas::pixel_at(const Geometry& geometry, Index y, Index x) const {
  if (slices_.empty()) return y * geometry.width + x;
  const Index height = geometry.height / geometry.depth;
  const Index slice = slices_[y / height * (width_ / geometry.width) + x / geometry.width];
  return (slice * height + y % height) * geometry.width + x % geometry.width;
}

/// Each cell has the value of its feature, or the sum where it holds several.
Rows Canvas::along_time(const Vector& values, Index most_steps) const {
  const Geometry series(*input_);
  Rows result = Rows::Zero(series.channels, std::min(series.width, most_steps));
  const bool are_finer =
      features_->sizes().maxCoeff() * static_cast<double>(result.cols()) <= static_cast<double>(series.width);
  for (Index channel = 0; channel < series.channels; ++channel) {
    for (Index step = 0; step < series.width; ++step) {
      const Index feature = features_->owner()[series.entry_of(channel, step)];
      double& cell = result(channel, step * result.cols() / series.width);
      cell = are_finer ? cell + values[feature] / features_->sizes()[feature] : values[feature];
    }
  }
  return result;
}

Rows Canvas::signals(Index most_steps) const {
  const Geometry series(*input_);
  const Index steps = std::min(series.width, most_steps);
  const Rows all = series.planes(input_->values.array().isNaN().select(0, input_->values));
  return Rows::NullaryExpr(series.channels, steps, [&](Index c, Index t) { return all(c, t * series.width / steps); });
}

Rows Canvas::arrange(const Vector& values, Index most_side) const {
  if (kind_ == Kind::kSeries) return along_time(values, 2 * most_side);
  Rows whole(rows_, columns_);
  Eigen::Map<Vector> flat(whole.data(), whole.size());
  if (kind_ == Kind::kRaster && !slices_.empty()) {
    const Geometry volume(*input_);
    const Vector of_voxels =
        volume.planes(features_->to_entries(values.cwiseQuotient(features_->sizes()))).colwise().sum();
    whole = Rows::NullaryExpr(rows_, columns_, [&](Index y, Index x) { return of_voxels[pixel_at(volume, y, x)]; });
  } else {
    flat = values.size() == flat.size() ? values : Vector(Geometry(*input_).planes(values).colwise().sum());
  }
  if (kind_ != Kind::kRaster && kind_ != Kind::kLines) return whole;
  const Index most = kind_ == Kind::kRaster ? most_side : most_side * most_side;
  // The blocks are of equal size, since uneven ones would show as a pattern in the picture.
  const Index across = (std::max(rows_, columns_) + most - 1) / most;
  const Index down = kind_ == Kind::kRaster ? across : 1;
  Rows result = Rows::Zero((rows_ + down - 1) / down, (columns_ + across - 1) / across);
  for (Index y = 0; y < rows_; ++y) {
    for (Index x = 0; x < columns_; ++x) result(y / down, x / across) += whole(y, x);
  }
  return result;
}

Rows Canvas::owners(Index most_side) const {
  const Geometry plane(*input_);
  Rows result(std::min(height_, most_side), std::min(width_, most_side));
  for (Index y = 0; y < result.rows(); ++y) {
    for (Index x = 0; x < result.cols(); ++x) {
      const Index pixel = pixel_at(plane, y * height_ / result.rows(), x * width_ / result.cols());
      result(y, x) = features_->owner()[plane.entry_of(0, pixel)];
    }
  }
  return result;
}

std::string Canvas::picture() const {
  const Geometry plane(*input_);
  const Rows planes = visible_planes(*input_);
  Image image{.height = height_, .width = width_, .channels = static_cast<int>(planes.rows())};
  for (Index y = 0; y < height_; ++y) {
    for (Index x = 0; x < width_; ++x) {
      for (const double value : planes.col(pixel_at(plane, y, x))) {
        image.samples.push_back(static_cast<std::uint16_t>(std::lround(255 * value)));
      }
    }
  }
  const Index longest = std::max({height_, width_, kPictureSide});
  return encode_png(resize(image, std::max<Index>(1, height_ * kPictureSide / longest),
                           std::max<Index>(1, width_ * kPictureSide / longest), "bilinear"));
}

std::vector<std::string> names_of_channels(const Input& input) {
  const Index channels = Geometry(input).channels;
  if (std::ssize(input.entry_names) == channels) return input.entry_names;
  std::vector<std::string> names;
  for (Index c = 0; c < channels; ++c) names.push_back(channels == 1 ? "" : "channel " + std::to_string(c));
  return names;
}

}  // namespace incompat::detail

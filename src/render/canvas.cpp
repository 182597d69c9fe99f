#include "render/canvas.hpp"

namespace incompat::detail {
namespace {

constexpr Index kMostBars = 64;
constexpr Index kMostSignals = 8;
constexpr Index kPictureSide = 448;

}  // namespace

Canvas::Canvas(Index features) : kind_(features <= kMostBars ? Kind::kBars : Kind::kLines), columns_(features) {}

Canvas::Canvas(const Input& input, const Features& features) : Canvas(features.count()) {
  input_ = &input;
  features_ = &features;
  const Geometry plane(input);
  const bool are_entries = features.kind() == Features::Kind::kEntries;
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

Rows Canvas::arrange(const Vector& values, Index most_side) const {
  Rows whole(rows_, columns_);
  Eigen::Map<Vector> flat(whole.data(), whole.size());
  flat = values.size() == flat.size() ? values : Vector(Geometry(*input_).planes(values).colwise().sum());
  if (kind_ == Kind::kSegments || kind_ == Kind::kBars) return whole;
  const Index most = kind_ == Kind::kRaster ? most_side : most_side * most_side;
  // Whole blocks, since uneven ones would draw a pattern of their own.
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
  Rows result(std::min(plane.height, most_side), std::min(plane.width, most_side));
  for (Index y = 0; y < result.rows(); ++y) {
    for (Index x = 0; x < result.cols(); ++x) {
      const Index pixel = y * plane.height / result.rows() * plane.width + x * plane.width / result.cols();
      result(y, x) = features_->owner()[plane.entry_of(0, pixel)];
    }
  }
  return result;
}

std::string Canvas::picture() const {
  const Geometry plane(*input_);
  const Rows planes = visible_planes(*input_);
  Image image{.height = plane.height, .width = plane.width, .channels = static_cast<int>(planes.rows())};
  for (const double value : planes.reshaped<Eigen::ColMajor>()) {
    image.samples.push_back(static_cast<std::uint16_t>(std::lround(255 * value)));
  }
  const Index longest = std::max({plane.height, plane.width, kPictureSide});
  return encode_png(resize(image, std::max<Index>(1, plane.height * kPictureSide / longest),
                           std::max<Index>(1, plane.width * kPictureSide / longest), "bilinear"));
}

}  // namespace incompat::detail

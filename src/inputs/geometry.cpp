#include "inputs/geometry.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/npy.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

double for_channel(const std::vector<double>& values, Index channel, double fallback) {
  return values.empty() ? fallback : values[values.size() == 1 ? 0 : channel];
}

void check(const Preprocessing& steps, int channels) {
  for (const Shape* sides : {&steps.resize, &steps.crop}) {
    require(sides->size() <= 2 && std::ranges::all_of(*sides, [](auto side) { return side > 0 && side < (1 << 20); }),
            "{} is not a size to resize or crop to. Give one side, or height and width.", shape_text(*sides));
  }
  for (const auto* values : {&steps.mean, &steps.std, &steps.padding}) {
    require(values->size() <= 1 || std::cmp_equal(values->size(), channels),
            "the mean and std need one value, or one for each of {} channels.", channels);
  }
  require(std::ranges::all_of(steps.std, [](double value) { return value > 0; }), "the std must be positive.");
}

Image resized(Image image, const Preprocessing& steps) {
  if (steps.resize.empty()) return image;
  std::int64_t height = steps.resize.front();
  std::int64_t width = steps.resize.back();
  if (steps.fit_inside) {
    const auto ratio = [](std::int64_t one, std::int64_t other) {
      return static_cast<double>(one) / static_cast<double>(other);
    };
    const double shrink = std::max(ratio(image.height, height), ratio(image.width, width));
    height = std::max<std::int64_t>(1, std::llrint(static_cast<double>(image.height) / shrink));
    width = std::max<std::int64_t>(1, std::llrint(static_cast<double>(image.width) / shrink));
  } else if (steps.resize.size() == 1) {
    (image.height < image.width ? width : height) =
        steps.resize[0] * std::max(image.height, image.width) / std::min(image.height, image.width);
  }
  return resize(image, height, width, steps.interpolation);
}

/// Where a centred crop starts. Negative when the image is padded.
Index crop_start(Index size, Index kept, bool rounds_down) {
  const double half = static_cast<double>(size - kept) / 2;
  if (rounds_down) return static_cast<Index>(std::floor(half));
  return static_cast<Index>(size < kept ? std::ceil(half) : std::nearbyint(half));
}

}  // namespace

Layout layout_named(const std::string& name) {
  constexpr std::array<std::string_view, 10> kNames{"", "chw", "hwc", "hw", "plain", "ct", "tc", "dhw", "cdhw", "dhwc"};
  const auto* found = std::ranges::find(kNames, name == "auto" ? "" : lower(name));
  require(
      found != kNames.end(),
      "'{}' is not a layout. Use chw, hwc or hw for an image, ct or tc for a series, cdhw, dhwc or dhw for a volume, "
      "or plain.",
      name);
  return static_cast<Layout>(found - kNames.begin());
}

Layout layout_for(const Shape& shape) {
  const auto is_channels = [](std::int64_t size) { return size == 1 || size == 3; };
  if (shape.size() != 3) return Layout::kPlain;
  if (is_channels(shape[0])) return Layout::kChw;
  return is_channels(shape[2]) ? Layout::kHwc : Layout::kPlain;
}

bool has_axes_of(Layout layout, std::size_t axes) {
  using enum Layout;
  if (layout == kCt || layout == kTc) return axes == 1 || axes == 2;  // a lone signal needs no axis for its channel
  if (layout == kHw || layout == kTokens) return axes == 2;
  if (layout == kChw || layout == kHwc || layout == kDhw) return axes == 3;
  if (layout == kCdhw || layout == kDhwc) return axes == 4;
  return true;
}

bool has_channels_last(Layout layout) {
  return layout == Layout::kHwc || layout == Layout::kTc || layout == Layout::kDhwc || layout == Layout::kTokens;
}

std::optional<Layout> turned(Layout layout) {
  for (const auto& [first, last] :
       {std::pair{Layout::kChw, Layout::kHwc}, {Layout::kCt, Layout::kTc}, {Layout::kCdhw, Layout::kDhwc}}) {
    if (layout == first) return last;
    if (layout == last) return first;
  }
  return std::nullopt;
}

Shape turned(Shape shape, bool from_last) {
  std::ranges::rotate(shape, from_last ? shape.end() - 1 : shape.begin() + 1);
  return shape;
}

Geometry::Geometry(const Input& input) {
  const Layout layout = input.layout == Layout::kAutomatic ? layout_for(input.shape) : input.layout;
  require(has_axes_of(layout, input.shape.size()), "shape {} does not have the axes of its layout.",
          shape_text(input.shape));
  is_image = layout == Layout::kChw || layout == Layout::kHwc || layout == Layout::kHw;
  is_series = layout == Layout::kCt || layout == Layout::kTc || layout == Layout::kTokens;
  is_volume = layout == Layout::kDhw || layout == Layout::kCdhw || layout == Layout::kDhwc;
  channels_last = has_channels_last(layout) && input.shape.size() > 1;

  // The axes of the plane, counted from the last.
  const Index axes = std::ssize(input.shape) - (channels_last ? 1 : 0);
  const auto side = [&](Index back) { return axes >= back ? input.shape[axes - back] : 1; };
  width = side(1);
  depth = is_volume ? side(3) : 1;
  height = is_series ? 1 : depth * side(2);
  channels = count_of(input.shape) / std::max<Index>(1, pixels());
}

Vector Geometry::to_entries(const Vector& of_pixels) const {
  if (!channels_last) return of_pixels.replicate(channels, 1);
  return of_pixels.transpose().replicate(channels, 1).reshaped();
}

Rows Geometry::planes(const Vector& entries) const {
  if (channels_last) return Eigen::Map<const Matrix>(entries.data(), channels, pixels());
  return Eigen::Map<const Rows>(entries.data(), channels, pixels());
}

Vector Geometry::from_planes(const Rows& rows) const {
  if (channels_last) return rows.reshaped<Eigen::ColMajor>();
  return rows.reshaped<Eigen::RowMajor>();
}

Array channels_first(const Array& array) {
  Array result = Array::of_matrix(array.matrix().transpose());
  result.shape = turned(array.shape, true);
  return result;
}

Array channels_last(const Array& array) {
  const Index channels = array.shape[0];
  Array result = Array::of_matrix(array.values.reshaped(array.values.size() / channels, channels));
  result.shape = turned(array.shape, false);
  return result;
}

Rows visible_planes(const Input& input) {
  Rows planes = Geometry(input).planes(input.values.array().isNaN().select(0, input.values));
  const auto fits = [&](const std::vector<double>& values) {
    return values.size() <= 1 || std::ssize(values) == planes.rows();
  };
  if (const auto& steps = input.preprocessing; steps && fits(steps->mean) && fits(steps->std)) {
    for (Index c = 0; c < planes.rows(); ++c) {
      planes.row(c) = planes.row(c).array() * for_channel(steps->std, c, 1) + for_channel(steps->mean, c, 0);
    }
    if (steps->reverse_channels) planes = planes.colwise().reverse().eval();
  }
  if (planes.rows() != 3) planes = planes.colwise().mean().eval();
  const double low = planes.minCoeff();
  const double high = planes.maxCoeff();
  if (low < -0.01 || high > 1.01) planes = (planes.array() - low) / (high > low ? high - low : 1);
  return planes.cwiseMax(0).cwiseMin(1);
}

Array preprocess(Image image, const Preprocessing& steps, int channels) {
  check(steps, channels);
  image = resized(with_channels(std::move(image), channels), steps);
  const Index height = steps.crop.empty() ? image.height : steps.crop.front();
  const Index width = steps.crop.empty() ? image.width : steps.crop.back();
  require(channels * height * width <= limits::kInputEntries,
          "an input of {} × {} is past the limit of {} entries. Pass [[resize]].", width, height,
          limits::kInputEntries);
  const Index top = crop_start(image.height, height, steps.crop_rounds_down);
  const Index left = crop_start(image.width, width, steps.crop_rounds_down);
  Array array{.shape = {channels, height, width}, .values = Vector(channels * height * width), .rounding = kFloat32};
  Index entry = 0;
  for (int c = 0; c < channels; ++c) {
    // In floats, step by step, so that the result equals PyTorch's to the last bit.
    const auto mean = static_cast<float>(for_channel(steps.mean, c, 0));
    const auto std = static_cast<float>(for_channel(steps.std, c, 1));
    const auto padding = static_cast<float>(for_channel(steps.padding, c, 0));
    const int source = steps.reverse_channels ? channels - 1 - c : c;
    for (Index y = top; y < top + height; ++y) {
      for (Index x = left; x < left + width; ++x) {
        const bool inside = y >= 0 && y < image.height && x >= 0 && x < image.width;
        const float sample =
            inside ? static_cast<float>(image.at(y, x, source)) / static_cast<float>(image.white) : padding;
        array.values[entry++] = (sample - mean) / std;
      }
    }
  }
  return array;
}

}  // namespace incompat::detail

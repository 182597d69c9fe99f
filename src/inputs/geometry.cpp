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
  for (const auto* values : {&steps.mean, &steps.std}) {
    require(values->size() <= 1 || std::cmp_equal(values->size(), channels),
            "the mean and std need one value, or one for each of {} channels.", channels);
  }
  require(std::ranges::all_of(steps.std, [](double value) { return value > 0; }), "the std must be positive.");
}

Image resized(Image image, const Preprocessing& steps) {
  if (steps.resize.empty()) return image;
  std::int64_t height = steps.resize.front();
  std::int64_t width = steps.resize.back();
  if (steps.resize.size() == 1) {
    (image.height < image.width ? width : height) =
        steps.resize[0] * std::max(image.height, image.width) / std::min(image.height, image.width);
  }
  return resize(image, height, width, steps.interpolation);
}

/// Where a centred crop starts. Negative when the image is padded with black.
Index crop_start(Index size, Index kept, bool rounds_down) {
  const double half = static_cast<double>(size - kept) / 2;
  if (rounds_down) return static_cast<Index>(std::floor(half));
  return static_cast<Index>(size < kept ? std::ceil(half) : std::nearbyint(half));
}

}  // namespace

Layout layout_named(const std::string& name) {
  constexpr std::array<std::string_view, 5> kNames{"", "chw", "hwc", "hw", "plain"};
  const auto* found = std::ranges::find(kNames, name == "auto" ? "" : lower(name));
  require(found != kNames.end(), "'{}' is not a layout. Use chw, hwc, hw or plain.", name);
  return static_cast<Layout>(found - kNames.begin());
}

Layout layout_for(const Shape& shape) {
  const auto is_channels = [](std::int64_t size) { return size == 1 || size == 3; };
  if (shape.size() != 3) return Layout::kPlain;
  if (is_channels(shape[0])) return Layout::kChw;
  return is_channels(shape[2]) ? Layout::kHwc : Layout::kPlain;
}

Geometry::Geometry(const Input& input) {
  const Layout layout = input.layout == Layout::kAutomatic ? layout_for(input.shape) : input.layout;
  const std::size_t axes = input.shape.size();
  is_image = layout != Layout::kPlain;
  channels_last = layout == Layout::kHwc;
  require(!is_image || axes == (layout == Layout::kHw ? 2U : 3U), "shape {} does not have the axes of its layout.",
          shape_text(input.shape));
  if (axes >= 1) width = input.shape[channels_last ? 1 : axes - 1];
  if (axes >= 2) height = input.shape[channels_last ? 0 : axes - 2];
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

Array channels_first(const Array& array) {
  Array result = Array::of_matrix(array.matrix().transpose());
  result.shape = {array.shape[2], array.shape[0], array.shape[1]};
  return result;
}

Array channels_last(const Array& array) {
  Array result =
      Array::of_matrix(Eigen::Map<const Matrix>(array.values.data(), array.shape[1] * array.shape[2], array.shape[0]));
  result.shape = {array.shape[1], array.shape[2], array.shape[0]};
  return result;
}

Rows visible_planes(const Input& input) {
  Rows planes = Geometry(input).planes(input.values);
  const auto fits = [&](const std::vector<double>& values) {
    return values.size() <= 1 || std::ssize(values) == planes.rows();
  };
  if (const auto& steps = input.preprocessing; steps && fits(steps->mean) && fits(steps->std)) {
    for (Index c = 0; c < planes.rows(); ++c) {
      planes.row(c) = planes.row(c).array() * for_channel(steps->std, c, 1) + for_channel(steps->mean, c, 0);
    }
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
    for (Index y = top; y < top + height; ++y) {
      for (Index x = left; x < left + width; ++x) {
        const bool inside = y >= 0 && y < image.height && x >= 0 && x < image.width;
        const float sample = inside ? static_cast<float>(image.at(y, x, c)) / static_cast<float>(image.white) : 0;
        array.values[entry++] = (sample - mean) / std;
      }
    }
  }
  return array;
}

}  // namespace incompat::detail

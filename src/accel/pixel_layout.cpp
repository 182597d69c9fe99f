#include "accel/pixel_layout.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace incompat::detail::accel {
namespace {

/// With a smaller share of repeats, looking up each pixel's slot costs more than they save.
constexpr double kMinShareOfRepeats = 0.125;

/// Independent masks have few repeats, which a sample of the pixels shows at little cost. The step is a prime that no
/// usual width is a multiple of, so the sample meets every column.
constexpr Index kSampleStep = 31;

bool are_worth_following(Index repeats, Index pixels) {
  return repeats > 0 && static_cast<double>(repeats) >= kMinShareOfRepeats * static_cast<double>(pixels);
}

/// An array of flags as (blocks, length, width), along whose middle axis a window moves.
struct FlagsShape {
  Index length;
  Index width;
};

/// Returns, for each of a window's steps along an axis, whether it covers a flag that is set.
std::vector<std::uint8_t> covered(const std::vector<std::uint8_t>& flags, FlagsShape axis, const WindowAxis& window,
                                  Index steps) {
  const Index blocks = std::ssize(flags) / (axis.length * axis.width);
  std::vector<std::uint8_t> result(blocks * steps * axis.width, 0);
  for (Index block = 0; block < blocks; ++block) {
    for (Index step = 0; step < steps; ++step) {
      std::uint8_t* target = &result[(block * steps + step) * axis.width];
      for (Index tap = 0; tap < window.size; ++tap) {
        const Index position = step * window.stride - window.padding + tap * window.dilation;
        if (position < 0 || position >= axis.length) continue;
        const std::uint8_t* source = &flags[(block * axis.length + position) * axis.width];
        for (Index i = 0; i < axis.width; ++i) target[i] |= source[i];
      }
    }
  }
  return result;
}

}  // namespace

PixelLayout::PixelLayout(Flags is_new, Index pixels_per_image, Storage storage) {
  // The first image has none before it, even for a window that lies wholly in the padding.
  std::fill_n(is_new.begin(), pixels_per_image, 1);
  const Index pixels = std::ssize(is_new);
  const Index repeats = std::ranges::count(is_new, 0);
  if (!are_worth_following(repeats, pixels)) return;

  is_new_ = std::move(is_new);
  slots_.resize(pixels);
  new_pixels_.reserve(pixels - repeats);
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    if (is_new_[pixel] == 0) {
      slots_[pixel] = slots_[pixel - pixels_per_image];
      continue;
    }
    slots_[pixel] = storage == Storage::kByPixel ? pixel : std::ssize(new_pixels_);
    new_pixels_.push_back(pixel);
  }
}

PixelLayout PixelLayout::of_stored(const float* pixels, const Extent& extent, Index batch) {
  const Index count = batch * extent.pixels();
  const auto repeats = [&](Index pixel) {
    const float* current = pixels + pixel * extent.channels;
    return std::memcmp(current, current - extent.size(), extent.channels * sizeof(float)) == 0;
  };

  Index in_sample = 0;
  for (Index pixel = extent.pixels(); pixel < count; pixel += kSampleStep) in_sample += repeats(pixel) ? 1 : 0;
  if (!are_worth_following(in_sample * kSampleStep, count)) return {};

  Flags is_new(count);
#pragma omp parallel for
  for (Index pixel = extent.pixels(); pixel < count; ++pixel) is_new[pixel] = repeats(pixel) ? 0 : 1;
  return {std::move(is_new), extent.pixels(), Storage::kByPixel};
}

PixelLayout PixelLayout::of_result(const Layer& layer, const PixelLayout& input, const PixelLayout& residual) {
  if (!input.has_repeats() || (layer.residual && !residual.has_repeats())) return {};
  const Flags rows =
      covered(input.is_new_, {layer.from.height, layer.from.width}, layer.window.vertical, layer.to.height);
  Flags is_new = covered(rows, {layer.from.width, 1}, layer.window.horizontal, layer.to.width);
  if (layer.residual) std::ranges::transform(is_new, residual.is_new_, is_new.begin(), std::bit_or<>());
  return {std::move(is_new), layer.to.pixels(), Storage::kCompact};
}

}  // namespace incompat::detail::accel

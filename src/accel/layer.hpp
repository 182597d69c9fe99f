/// The trunk of a convolutional network, as plain data: the layers from its input to the last point at which one
/// tensor holds all that the rest needs.
///
/// Value 0 is the input, and value i + 1 is the result of layer i. A value is a list of pixels, image by image and row
/// by row, with each pixel's channels side by side.
#pragma once

#include <optional>

#include "incompat/types.hpp"

namespace incompat::detail::accel {

/// The size of one image.
struct Extent {
  Index channels = 0;
  Index height = 0;
  Index width = 0;

  [[nodiscard]] Index pixels() const { return height * width; }
  [[nodiscard]] Index size() const { return channels * pixels(); }
  bool operator==(const Extent&) const = default;
};

/// How a window slides along one axis.
struct WindowAxis {
  Index size = 1;
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;

  [[nodiscard]] Index span() const { return dilation * (size - 1) + 1; }
  bool operator==(const WindowAxis&) const = default;
};

/// The pixels that one output reads are its taps, counted row by row.
struct Window {
  WindowAxis vertical;
  WindowAxis horizontal;

  [[nodiscard]] Index taps() const { return vertical.size * horizontal.size; }
  bool operator==(const Window&) const = default;
};

/// This stands for the pixel of a tap that lies outside the image.
inline constexpr Index kPadding = -1;

/// Computes clamp(window's result + bias + residual, low, high). A sum, a normalisation or an activation that stands
/// alone is a depthwise layer with one tap.
struct Layer {
  enum class Kind : std::uint8_t { kConvolution, kDepthwise, kMaximum };

  Kind kind = Kind::kDepthwise;
  Index input = 0;
  std::optional<Index> residual{};
  Window window{};
  Extent from{};
  Extent to{};
  std::vector<float> weights{};  ///< (outputs, taps, inputs) for a convolution, and (taps, channels) if depthwise
  std::vector<float> bias{};
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  [[nodiscard]] bool clamps() const { return std::isfinite(low) || std::isfinite(high); }

  /// Writes the number of each pixel of the input that this pixel of the result reads.
  void taps_of(Index pixel, Index* taps) const {
    const Index first = pixel / to.pixels() * from.pixels();
    const Index top = pixel % to.pixels() / to.width * window.vertical.stride - window.vertical.padding;
    const Index left = pixel % to.width * window.horizontal.stride - window.horizontal.padding;
    for (Index y = top; y < top + window.vertical.span(); y += window.vertical.dilation) {
      for (Index x = left; x < left + window.horizontal.span(); x += window.horizontal.dilation) {
        const bool is_inside = y >= 0 && y < from.height && x >= 0 && x < from.width;
        *taps++ = is_inside ? first + y * from.width + x : kPadding;
      }
    }
  }
};

/// Floats that start on a cache line, and are not cleared when they are made.
using Floats = Eigen::VectorXf;

}  // namespace incompat::detail::accel

/// A layer's direct sums, forward and backward. Going forward, the caller says which pixels each output reads, so one
/// kernel serves both whole images and the tables of sharing.hpp.
#pragma once

#include <functional>

#include "accel/layer.hpp"

namespace incompat::detail::network {

/// A matrix in the order in which this processor's product reads it, padded with zeros.
struct Packed {
  Floats values;
  Index depth = 0;
  Index columns = 0;
};

/// A convolution's weights, to take its taps to its outputs; or back.
[[nodiscard]] Packed pack_forward(const Layer& layer);
[[nodiscard]] Packed pack_backward(const Layer& layer);

struct Sources {
  const float* input;
  const float* residual;  ///< null if the layer has none

  /// For a run of outputs, writes the pixels of `input` that each reads, and its pixel of `residual`. It is empty for
  /// whole images, which must be followed by a cache line that may be read. So must the gradients on the way back.
  std::function<void(Index first, Index count, Index* taps, Index* residuals)> locate{};
};

/// Computes so many pixels. `weights` is read only for a convolution.
void apply(const Layer& layer, const Packed& weights, const Sources& sources, Index pixels, float* result);

/// What a layer read and gave, and the gradients with respect to both.
struct Backward {
  const float* input;
  const float* result;
  float* at_input;
  float* at_residual;  ///< null if the layer has none
  float* at_result;
  Index batch;
};

/// Zeroes `at_result` where the layer clamped, and adds it to `at_residual`.
void back_through_clamp(const Layer& layer, const Backward& pass);

/// After that, adds what flows through the window to `at_input`.
void back_through_window(const Layer& layer, const Packed& weights, const Backward& pass);

/// The number of columns in a panel of this processor's product.
[[nodiscard]] Index panel_width();

}  // namespace incompat::detail::network

/// A layer's direct sums, forward and backward. Going forward, the caller says which pixels each output reads, so one
/// kernel serves both whole images and the tables of shared_activations.hpp.
#pragma once

#include <functional>

#include "accel/layer.hpp"

namespace incompat::detail::accel {

/// A matrix in the order in which this processor's product reads it, padded with zeros.
struct PackedMatrix {
  Floats values;
  Index depth = 0;
  Index columns = 0;
};

/// These pack a convolution's weights for the forward and for the backward pass.
[[nodiscard]] PackedMatrix pack_forward(const Layer& layer);
[[nodiscard]] PackedMatrix pack_backward(const Layer& layer);

struct Sources {
  const float* input;
  const float* residual;  ///< null if the layer has none

  /// For a run of outputs, this writes the pixels of `input` that each reads, and its pixel of `residual`. It is empty
  /// for whole images. The kernels read up to one cache line past the end of whole images and of gradients.
  std::function<void(Index first, Index count, Index* taps, Index* residuals)> locate{};
};

/// Computes `pixels` pixels of the layer's result. `weights` is read only for a convolution.
void apply(const Layer& layer, const PackedMatrix& weights, const Sources& sources, Index pixels, float* result);

/// A layer's input and result, and the gradients with respect to them.
struct BackwardPass {
  const float* input;
  const float* result;
  float* input_gradient;
  float* residual_gradient;  ///< null if the layer has none
  float* result_gradient;
  Index batch;
};

/// Zeroes `result_gradient` where the layer clamped, and adds it to `residual_gradient`.
void backward_clamp(const Layer& layer, const BackwardPass& pass);

/// Follows `backward_clamp`, and adds the gradient that flows through the window to `input_gradient`.
void backward_window(const Layer& layer, const PackedMatrix& weights, const BackwardPass& pass);

/// The number of columns in a panel of this processor's product.
[[nodiscard]] Index panel_width();

}  // namespace incompat::detail::accel

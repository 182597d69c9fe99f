/// A 3 × 3 convolution with stride 1 and padding 1 by Winograd's F(4 × 4, 3 × 3): 36 multiplications for each tile of
/// 16 outputs, where the direct sum takes 144. Direct sums already run near the processor's peak, so fewer
/// multiplications are the only way to be faster. The interpolation points 0, ±3/4, ±4/3 and infinity keep the error
/// within a few times that of the direct sum, but it spreads over a tile: equal windows no longer give equal results.
/// A window of zeros alone is exempt, and gives exactly the bias. Masking makes many, and a model that normalises its
/// activations would blow their rounding up to full size.
#pragma once

#include "accel/pixel_layout.hpp"

namespace incompat::detail::accel {

[[nodiscard]] bool supports_winograd(const Layer& layer);

/// Returns the layer's weights at the 36 points, for this processor's vector width.
[[nodiscard]] Floats pack_winograd(const Layer& layer);

/// Returns the convolution that takes a gradient at the layer's result back to its input, and adds it to its residual.
[[nodiscard]] Layer transposed_convolution(const Layer& layer);

struct WinogradProblem {
  const Layer& layer;
  const float* packed;
  const float* input;
  const float* residual;  ///< null for none; it may be `result` itself
  float* result;
  Index batch;
  LayerLayouts layouts;  ///< only the tiles that hold a new pixel of the result are computed
};

void convolve_by_winograd(const WinogradProblem& problem);

}  // namespace incompat::detail::accel

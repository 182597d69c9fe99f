#pragma once

#include <cstdint>
#include <vector>

/// A 3 × 3 convolution with stride 1 and padding 1 by Winograd's F(4 × 4, 3 × 3): 36 multiplications for each tile of
/// 16 outputs, where the direct sum takes 144. LibTorch's convolutions already run near the processor's peak, so
/// fewer multiplications are the only way to be faster. The interpolation points 0, ±3/4, ±4/3 and infinity keep the
/// error within a few times that of the direct sum.
namespace incompat::detail::winograd {

/// Both numbers of channels must be multiples of this.
inline constexpr std::int64_t kChannelStep = 32;

/// From weights of shape (outputs, inputs, 3, 3), for this processor's vector width.
[[nodiscard]] std::vector<float> pack(const float* weights, std::int64_t outputs, std::int64_t inputs);

/// Tensors are stored channels last.
struct Problem {
  const float* input;
  const float* packed;
  const float* bias;
  const float* residual;  ///< added to the result, if not null
  float* output;
  std::int64_t batch, height, width, inputs, outputs;
  bool relu;
};

void convolve(const Problem& problem);

}  // namespace incompat::detail::winograd

/// Pixels that repeat from one image of a batch to the next, and are computed once.
///
/// A chain of masks, as in a deletion curve or an occlusion, changes one or two features at each step. A pixel whose
/// receptive field misses those equals the same pixel of the image before, in layers far deeper than the tables of
/// shared_activations.hpp can reach. Such a pixel is not stored again: whatever reads it is sent to the earlier one.
#pragma once

#include "accel/layer.hpp"

namespace incompat::detail::accel {

/// The slot in which each pixel of one value of a batch is stored. Pixels are counted image by image.
class PixelLayout {
 public:
  /// By default no pixel repeats, and pixel i is in slot i.
  PixelLayout() = default;

  /// Finds the repeats in a value that is stored in full.
  [[nodiscard]] static PixelLayout of_stored(const float* pixels, const Extent& extent, Index batch);

  /// Lays out a layer's result, with only its new pixels stored. `residual` is ignored if the layer has none.
  [[nodiscard]] static PixelLayout of_result(const Layer& layer, const PixelLayout& input, const PixelLayout& residual);

  [[nodiscard]] bool has_repeats() const { return !slots_.empty(); }
  [[nodiscard]] bool is_new(Index pixel) const { return !has_repeats() || is_new_[pixel] != 0; }
  [[nodiscard]] Index slot_of(Index pixel) const { return has_repeats() ? slots_[pixel] : pixel; }

  /// The list is in rising order, and empty unless there are repeats.
  [[nodiscard]] const std::vector<Index>& new_pixels() const { return new_pixels_; }

 private:
  /// A pixel's flag is 1 if it may differ from the same pixel of the image before.
  using Flags = std::vector<std::uint8_t>;

  enum class Storage : bool { kByPixel, kCompact };

  PixelLayout(Flags is_new, Index pixels_per_image, Storage storage);

  Flags is_new_;
  std::vector<Index> slots_;
  std::vector<Index> new_pixels_;
};

/// The layouts of the values that one layer reads and writes. `residual` is ignored if the layer has none.
struct LayerLayouts {
  const PixelLayout& input;
  const PixelLayout& residual;
  const PixelLayout& result;
};

}  // namespace incompat::detail::accel

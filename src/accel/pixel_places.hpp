/// Pixels that repeat from one image of a batch to the next, and are computed once.
///
/// A chain of masks, as in a deletion curve or an occlusion, changes one or two features at each step. A pixel whose
/// receptive field misses those equals the same pixel of the image before, in layers far deeper than the tables of
/// sharing.hpp can reach. Such a pixel is not stored again: whatever reads it is sent to the earlier one.
#pragma once

#include "accel/layer.hpp"

namespace incompat::detail::network {

/// Where each pixel of one value of a batch is stored. Pixels are counted image by image.
class PixelPlaces {
 public:
  /// Every pixel is new, and lies in its own place.
  PixelPlaces() = default;

  /// Finds the repeats among pixels that all lie in their own places.
  [[nodiscard]] static PixelPlaces of_stored(const float* pixels, const Extent& extent, Index batch);

  /// For a layer's result, whose new pixels are to be stored one after another. `residual` is ignored if it has none.
  [[nodiscard]] static PixelPlaces of_result(const Layer& layer, const PixelPlaces& input, const PixelPlaces& residual);

  [[nodiscard]] bool has_repeats() const { return !places_.empty(); }
  [[nodiscard]] bool is_new(Index pixel) const { return !has_repeats() || is_new_[pixel] != 0; }
  [[nodiscard]] Index place_of(Index pixel) const { return has_repeats() ? places_[pixel] : pixel; }

  /// In rising order. It is empty unless there are repeats.
  [[nodiscard]] const std::vector<Index>& new_pixels() const { return new_pixels_; }

 private:
  /// One for each pixel: 1 if it may differ from the same pixel of the image before.
  using Flags = std::vector<std::uint8_t>;

  enum class Storage : bool { kInOwnPlaces, kOneAfterAnother };

  PixelPlaces(Flags is_new, Index pixels_per_image, Storage storage);

  Flags is_new_;
  std::vector<Index> places_;
  std::vector<Index> new_pixels_;
};

/// Those of the values that one layer reads and writes. `residual` is ignored if it has none.
struct LayerPlaces {
  const PixelPlaces& input;
  const PixelPlaces& residual;
  const PixelPlaces& result;
};

}  // namespace incompat::detail::network

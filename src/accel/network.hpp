/// Runs a trunk on batches of images, forward and backward. It is not for several threads at once.
#pragma once

#include "accel/kernels.hpp"
#include "accel/pixel_places.hpp"

namespace incompat::detail::network {

class Network {
 public:
  explicit Network(std::vector<Layer> layers);

  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  [[nodiscard]] const Extent& extent_of(Index value) const;
  [[nodiscard]] const Extent& result() const { return layers_.back().to; }

  /// Whether this layer, or one after it, reads the value.
  [[nodiscard]] bool is_read_from(Index layer, Index value) const { return last_readers_[value] >= layer; }

  /// Writes one value for the whole batch.
  using Fill = std::function<void(Index value, float* pixels)>;

  /// The trunk's result, until the next call. The first `skipped` layers are not run: `fill` is asked for those of
  /// their values that the rest read. Pixels that repeat from one image to the next are computed once.
  [[nodiscard]] const float* forward(Index batch, const Fill& fill, Index skipped = 0);

  /// How many of a value's pixels were not taken as repeats, in the latest call.
  [[nodiscard]] Index new_pixels_in(Index value) const;

  /// The gradient at the input, until the next call. `rest` gets the trunk's result, and writes the gradient there.
  [[nodiscard]] const float* gradient(Index batch, const Fill& fill,
                                      const std::function<void(const float* result, float* gradient)>& rest);

  /// One layer's direct sums, on pixels that the caller places.
  void apply(Index layer, const Sources& sources, Index pixels, float* result);

 private:
  /// A convolution's weights in each order that is needed, made at the first need.
  struct Weights {
    Packed forward;
    Packed backward;
    Floats winograd;
    Layer reversed;
    Floats reversed_winograd;
  };

  /// Memory for values. It is used again from layer to layer and from batch to batch.
  class Buffers {
   public:
    [[nodiscard]] float* take(Index size);
    void give_back(const float* buffer);
    void give_all_back();

   private:
    struct Buffer {
      Floats floats;
      bool is_free = true;
    };
    std::vector<Buffer> buffers_;
  };

  enum class Sums : bool { kQuickest, kDirect };

  void start(Index batch);
  [[nodiscard]] float* take_for(Index value);
  void find_repeats();
  void run(Index layer, Sums sums);
  [[nodiscard]] const float* whole_result();
  void run_back(Index layer, const Backward& pass);

  std::vector<Layer> layers_;
  std::vector<Index> last_readers_;
  std::vector<Weights> weights_;
  Buffers buffers_;
  Index batch_ = 0;
  std::vector<float*> values_;
  std::vector<PixelPlaces> places_;  ///< of each value
};

}  // namespace incompat::detail::network

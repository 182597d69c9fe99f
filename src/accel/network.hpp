/// Runs a trunk on batches of images, forward and backward. Only one thread may call it at a time.
#pragma once

#include "accel/kernels.hpp"
#include "accel/pixel_layout.hpp"

namespace incompat::detail::accel {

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

  /// Returns the trunk's result, valid until the next call. The first `skipped` layers are not run, and `fill` supplies
  /// those of their values that are read. Pixels that repeat from one image to the next are computed once.
  [[nodiscard]] const float* forward(Index batch, const Fill& fill, Index skipped = 0);

  /// Returns how many of a value's pixels the latest call computed, and did not reuse.
  [[nodiscard]] Index new_pixels_in(Index value) const;

  /// Returns the gradient at the input, valid until the next call. `rest` maps the trunk's result to its gradient.
  [[nodiscard]] const float* gradient(Index batch, const Fill& fill,
                                      const std::function<void(const float* result, float* gradient)>& rest);

  /// Runs one layer by direct sums, on pixels that the caller locates.
  void apply(Index layer, const Sources& sources, Index pixels, float* result);

 private:
  /// A convolution's weights in each packing, which is made when it is first used.
  struct Weights {
    PackedMatrix forward;
    PackedMatrix backward;
    Floats winograd;
    Layer reversed;
    Floats reversed_winograd;
  };

  /// Memory for a value, which is reused from layer to layer and from batch to batch.
  struct Buffer {
    Floats floats;
    bool is_free = true;
  };

  enum class Algorithm : bool { kFastest, kDirect };

  void start(Index batch);
  [[nodiscard]] float* take_for(Index value);
  void give_back(const float* buffer);
  void find_repeats();
  void run(Index layer, Algorithm algorithm);
  [[nodiscard]] const float* whole_result();
  void run_back(Index layer, const BackwardPass& pass);

  std::vector<Layer> layers_;
  std::vector<Index> last_readers_;  ///< the last layer that reads each value; past the end for the result
  std::vector<Weights> weights_;
  std::vector<Buffer> buffers_;
  Index batch_ = 0;
  std::vector<float*> values_;
  std::vector<PixelLayout> layouts_;  ///< one for each value
};

}  // namespace incompat::detail::accel

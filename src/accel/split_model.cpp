// A model whose trunk runs in our kernels.
#include "accel/accelerate.hpp"
#include "accel/shared_activations.hpp"
#include "support/convert.hpp"

namespace incompat::detail::accel {
namespace {

/// A call with fewer masks, on another image, keeps the current image's tables for the calls after it.
constexpr Index kMinMasksToReplaceTables = 8;

/// A model's tensors have their channels first, and the trunk's have them last.
template <class From, class To>
void transpose(const From* from, Index rows, Index columns, To* to) {
  using Source = Eigen::Matrix<From, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Target = Eigen::Matrix<To, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
  if constexpr (!std::is_same_v<From, To>) {
    if (rows == 1 || columns == 1) return convert(from, rows * columns, to);
  }
  constexpr Index kTile = 64;  // so that both sides stay in the cache
  for (Index top = 0; top < rows; top += kTile) {
    for (Index left = 0; left < columns; left += kTile) {
      const Index height = std::min(kTile, rows - top);
      const Index width = std::min(kTile, columns - left);
      Target::Map(to, rows, columns).block(top, left, height, width) =
          Source::Map(from, rows, columns).block(top, left, height, width).template cast<To>();
    }
  }
}

void to_pixels(const Rows& batch, const Extent& extent, float* pixels) {
#pragma omp parallel for
  for (Index i = 0; i < batch.rows(); ++i)
    transpose(&batch(i, 0), extent.channels, extent.pixels(), pixels + i * extent.size());
}

Rows from_pixels(const float* pixels, Index count, const Extent& extent) {
  Rows batch(count, extent.size());
#pragma omp parallel for
  for (Index i = 0; i < count; ++i)
    transpose(pixels + i * extent.size(), extent.pixels(), extent.channels, &batch(i, 0));
  return batch;
}

MaskedImage image_of(const MaskedInput& masked, const Extent& extent) {
  const Index size = extent.size();
  MaskedImage image{Floats(size), Floats(size), std::vector<std::int32_t>(size)};
  transpose(masked.input->data(), extent.channels, extent.pixels(), image.input.data());
  transpose(masked.baseline->data(), extent.channels, extent.pixels(), image.baseline.data());
  transpose(masked.owner->data(), extent.channels, extent.pixels(), image.owner.data());
  return image;
}

class SplitModel final : public Model {
 public:
  explicit SplitModel(TrunkAndHead parts)
      : network_(std::move(parts.trunk)),
        head_(std::move(parts.head)),
        head_shape_{network_.result().channels, network_.result().height, network_.result().width} {}

  Outputs forward(const Shape& /*shape*/, const Rows& inputs) override {
    const auto fill = [&](Index /*value*/, float* pixels) { to_pixels(inputs, input(), pixels); };
    return finish(network_.forward(inputs.rows(), fill), inputs.rows());
  }

  Rows gradient(const Shape& /*shape*/, const Rows& inputs, const OutputWeights& weights) override {
    const auto fill = [&](Index /*value*/, float* pixels) { to_pixels(inputs, input(), pixels); };
    const auto through_head = [&](const float* result, float* gradient) {
      const Extent& extent = network_.result();
      const Rows values = from_pixels(result, inputs.rows(), extent);
      to_pixels(head_ ? head_->gradient(head_shape_, values, weights) : weights(values), extent, gradient);
    };
    return from_pixels(network_.gradient(inputs.rows(), fill, through_head), inputs.rows(), input());
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) override {
    MaskedImage image = image_of(masked, input());
    std::optional<SharedActivations> temporary;
    auto* shared = &shared_;
    if (!shared_ || shared_->image().input != image.input || shared_->image().baseline != image.baseline ||
        shared_->image().owner != image.owner) {
      if (shared_ && kept.rows() < kMinMasksToReplaceTables) shared = &temporary;
      shared->emplace(network_, std::move(image));
    }
    SharedActivations& activations = shared->value();
    activations.prepare_for(kept.rows());
    for (Index first = 0; first < kept.rows(); first += masked.batch) {
      const Index count = std::min(masked.batch, kept.rows() - first);
      sink(finish(activations.forward(kept, first, count), count));
    }
  }

  void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink) override {
    const MaskedImage image = image_of(masked, input());
    const Index size = input().size();
    for (Index first = 0; first < kept.rows(); first += masked.batch) {
      const Index count = std::min(masked.batch, kept.rows() - first);
      const auto fill = [&](Index /*value*/, float* pixels) {
#pragma omp parallel for
        for (Index i = 0; i < count; ++i) {
          for (Index j = 0; j < size; ++j) {
            const double base = image.baseline[j];
            pixels[i * size + j] = static_cast<float>(base + kept(first + i, image.owner[j]) * (image.input[j] - base));
          }
        }
      };
      sink(finish(network_.forward(count, fill), count));
    }
  }

 private:
  [[nodiscard]] const Extent& input() const { return network_.extent_of(0); }

  Outputs finish(const float* result, Index count) {
    Rows values = from_pixels(result, count, network_.result());
    if (head_) return head_->forward(head_shape_, values);
    return {std::move(values), {network_.result().size()}};
  }

  Network network_;
  std::shared_ptr<Model> head_;
  Shape head_shape_;
  std::optional<SharedActivations> shared_;
};

}  // namespace

std::unique_ptr<Model> split_model(TrunkAndHead parts) { return std::make_unique<SplitModel>(std::move(parts)); }

}  // namespace incompat::detail::accel

// A model whose trunk runs in our kernels.
#include "accel/accelerate.hpp"
#include "accel/shared_activations.hpp"
#include "support/calling_thread.hpp"
#include "support/convert.hpp"
#include "support/threads.hpp"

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

struct Tables {
  std::weak_ptr<const ExplainedInput> input;
  std::optional<SharedActivations> shared;

  [[nodiscard]] bool are_for(const std::weak_ptr<const ExplainedInput>& explained, const MaskedImage& image) const {
    return shared && input.lock() == explained.lock() && shared->image().input == image.input &&
           shared->image().baseline == image.baseline && shared->image().owner == image.owner;
  }
};

class SplitModel final : public Model {
 public:
  explicit SplitModel(TrunkAndHead parts)
      : network_(std::move(parts.trunk)),
        head_(std::move(parts.head)),
        head_shape_{network_.result().channels, network_.result().height, network_.result().width} {}

  void set_explained_input(const std::shared_ptr<const ExplainedInput>& input) override { explained_ = input; }

  Outputs forward(const Shape& /*shape*/, const Rows& inputs) override {
    const auto fill = [&](Index /*value*/, float* pixels) { to_pixels(inputs, input(), pixels); };
    return through_both(inputs.rows(), [&] { return network_.forward(inputs.rows(), fill); });
  }

  Rows gradient(const Shape& /*shape*/, const Rows& inputs, const OutputWeights& weights) override {
    const auto fill = [&](Index /*value*/, float* pixels) { to_pixels(inputs, input(), pixels); };
    const int threads_of_head = threads();
    const ThreadScope of_trunk(spare_threads());
    const auto through_head = [&](const float* result, float* gradient) {
      const Extent& extent = network_.result();
      const Rows values = from_pixels(result, inputs.rows(), extent);
      const auto of_head = [&] {
        const ThreadScope as_given(threads_of_head);
        return head_->gradient(head_shape_, values, weights);
      };
      to_pixels(head_ ? of_head() : weights(values), extent, gradient);
    };
    return from_pixels(network_.gradient(inputs.rows(), fill, through_head), inputs.rows(), input());
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) override {
    // Tables round otherwise than the layers do, so an input never takes over those of an equal one.
    std::erase_if(tables_, [](const auto& entry) { return entry.second.input.expired(); });
    Tables& own = tables_[working_thread()];
    MaskedImage image = image_of(masked, input());
    std::optional<SharedActivations> temporary;
    if (!own.are_for(explained_, image)) {
      if (kept.rows() < kMinMasksToReplaceTables) {
        temporary.emplace(network_, std::move(image));
      } else {
        own.input = explained_;
        own.shared.emplace(network_, std::move(image));
      }
    }
    SharedActivations& activations = temporary ? *temporary : own.shared.value();
    for (Index first = 0; first < kept.rows(); first += masked.batch) {
      const Index count = std::min(masked.batch, kept.rows() - first);
      sink(through_both(count, [&] {
        if (first == 0) activations.prepare_for(kept.rows());
        return activations.forward(kept, first, count);
      }));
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
      sink(through_both(count, [&] { return network_.forward(count, fill); }));
    }
  }

 private:
  [[nodiscard]] const Extent& input() const { return network_.extent_of(0); }

  /// The trunk leaves their cores to the workers. The head keeps its threads, since its rounding may depend on them.
  Outputs through_both(Index count, const std::function<const float*()>& run_trunk) {
    Rows values;
    {
      const ThreadScope of_trunk(spare_threads());
      values = from_pixels(run_trunk(), count, network_.result());
    }
    if (head_) return head_->forward(head_shape_, values);
    return {std::move(values), {network_.result().size()}};
  }

  Network network_;
  std::shared_ptr<Model> head_;
  Shape head_shape_;
  std::weak_ptr<const ExplainedInput> explained_;
  std::map<std::thread::id, Tables> tables_;  ///< for the input that each worker studies
};

}  // namespace

std::unique_ptr<Model> split_model(TrunkAndHead parts) { return std::make_unique<SplitModel>(std::move(parts)); }

}  // namespace incompat::detail::accel

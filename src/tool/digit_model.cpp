// The network of tools/demo/train.py. Each of its layers is a convolution, since a dense layer is one whose window
// covers its whole input. A feature map is a matrix with a row for each channel and a column for each pixel.
#include "io/zip.hpp"
#include "model/layers.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::embedded {

std::string_view demo_weights();

}  // namespace incompat::embedded

namespace incompat::tool {
namespace {

constexpr Index kDigitSide = 28;
constexpr Index kClasses = 10;

struct Window {
  Index side;
  Index stride = 1;
  Index padding = 0;
};

class Convolution {
 public:
  Convolution(const detail::ZipReader& file, std::string name, Index input_side, Window window)
      : name_(std::move(name)),
        side_((input_side + 2 * window.padding - window.side) / window.stride + 1),
        bias_(file.array(name_ + ".bias").values) {
    const Vector flat = file.array(name_ + ".weight").values;
    weights_ = flat.reshaped<Eigen::RowMajor>(bias_.size(), Eigen::AutoSize);
    const Index area = window.side * window.side;
    input_size_ = weights_.cols() / area * input_side * input_side;
    for (Index tap = 0; tap < weights_.cols(); ++tap) {
      for (Index pixel = 0; pixel < side_ * side_; ++pixel) {
        const Index y = pixel / side_ * window.stride - window.padding + tap % area / window.side;
        const Index x = pixel % side_ * window.stride - window.padding + tap % window.side;
        const bool is_inside = y >= 0 && y < input_side && x >= 0 && x < input_side;
        sources_.push_back(is_inside ? (tap / area * input_side + y) * input_side + x : input_size_);
      }
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Shape shape() const { return {1, bias_.size(), side_, side_}; }

  [[nodiscard]] Vector forward(const Vector& input) const {
    Vector padded = Vector::Zero(input_size_ + 1);
    padded.head(input_size_) = input;
    Rows patches(weights_.cols(), side_ * side_);
    for (Index i = 0; i < patches.size(); ++i) patches.data()[i] = padded[sources_[i]];
    const Rows output = (weights_ * patches).colwise() + bias_;
    return output.reshaped<Eigen::RowMajor>();
  }

  /// Returns the gradient at the input, given the one at the output.
  [[nodiscard]] Vector backward(const Vector& above) const {
    const Rows patches = weights_.transpose() * Eigen::Map<const Rows>(above.data(), bias_.size(), side_ * side_);
    Vector padded = Vector::Zero(input_size_ + 1);
    for (Index i = 0; i < patches.size(); ++i) padded[sources_[i]] += patches.data()[i];
    return padded.head(input_size_);
  }

 private:
  std::string name_;
  Index side_;
  Vector bias_;
  Rows weights_;
  Index input_size_ = 0;
  std::vector<Index> sources_;  ///< of each entry of the patches; padding is read from one 0 past the input's end
};

/// Steps alternate: step 2k is convolution k, and step 2k + 1 the ReLU after it. The last convolution has none.
class DigitModel final : public Model {
 public:
  explicit DigitModel(ModelInfo info) : Model(std::move(info)) {
    const detail::ZipReader file(embedded::demo_weights());
    layers_ = {{file, "conv1", kDigitSide, {.side = 5, .stride = 2, .padding = 2}},
               {file, "conv2", 14, {.side = 3, .stride = 2, .padding = 1}},
               {file, "hidden", 7, {.side = 7}},
               {file, "classes", 1, {.side = 1}}};
  }

  bool is_thread_safe() const override { return true; }

  Outputs forward(const Shape& shape, const Rows& inputs) override { return {outputs_of(run(shape, inputs))}; }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    const std::vector<Pass> passes = run(shape, inputs);
    const Rows seeds = weights(outputs_of(passes));
    Rows gradients(inputs.rows(), inputs.cols());
    for (Index i = 0; i < inputs.rows(); ++i) gradients.row(i) = gradient_before(0, passes[i], seeds.row(i));
    return gradients;
  }

  LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                               const std::string& layer) override {
    const std::vector<Pass> passes = run(shape, input);
    std::vector<detail::PassResult> results;
    for (const Convolution& convolution : layers_) {
      results.push_back({"conv2d", convolution.name(), convolution.shape()});
      results.push_back({"relu", fmt::format("relu{}", results.size() / 2 + 1), convolution.shape()});
    }
    const detail::ChosenLayer chosen = detail::choose_layer(results, layer, shape);
    const Vector seed = weights(outputs_of(passes)).row(0);
    return chosen.with(passes[0][chosen.position], gradient_before(chosen.position + 1, passes[0], seed));
  }

 private:
  /// The result of each step, for one input.
  using Pass = std::vector<Vector>;

  [[nodiscard]] std::vector<Pass> run(const Shape& shape, const Rows& inputs) const {
    detail::require(inputs.cols() == kDigitSide * kDigitSide, "the demo's model takes digits, and not shape {}.",
                    detail::shape_text(shape));
    std::vector<Pass> passes(inputs.rows());
    for (Index i = 0; i < inputs.rows(); ++i) {
      Pass& pass = passes[i];
      for (const Convolution& layer : layers_) {
        if (!pass.empty()) pass.emplace_back(pass.back().cwiseMax(0).eval());
        pass.push_back(layer.forward(pass.empty() ? Vector(inputs.row(i)) : pass.back()));
      }
    }
    return passes;
  }

  static Rows outputs_of(const std::vector<Pass>& passes) {
    Rows outputs(passes.size(), kClasses);
    for (Index i = 0; i < outputs.rows(); ++i) outputs.row(i) = passes[i].back();
    return outputs;
  }

  /// Returns the gradient at the input of step `first`, given the one at the outputs.
  [[nodiscard]] Vector gradient_before(std::size_t first, const Pass& pass, Vector gradient) const {
    for (std::size_t step = pass.size(); step-- > first;) {
      if (step % 2 == 0) {
        gradient = layers_[step / 2].backward(gradient);
      } else {
        gradient = (pass[step].array() > 0).select(gradient, 0);
      }
    }
    return gradient;
  }

  std::vector<Convolution> layers_;
};

}  // namespace

std::unique_ptr<Model> digit_model() {
  ModelInfo info{.name = "the bundled digit classifier",
                 .input_shape = {1, kDigitSide, kDigitSide},
                 .preprocessing = Preprocessing{.resize = {kDigitSide, kDigitSide}},
                 .output = OutputKind::kLogits,
                 .has_gradients = true,
                 .has_layers = true,
                 .precision = "fp64",
                 .fingerprint = detail::hex(detail::hash_bytes(embedded::demo_weights()))};
  for (Index digit = 0; digit < kClasses; ++digit) info.labels.push_back(fmt::format("digit {}", digit));
  return std::make_unique<DigitModel>(std::move(info));
}

}  // namespace incompat::tool

/// A model: anything that maps a batch of inputs to outputs. Derive from Model, or wrap a plain function.
///
///     const auto model = function_model([](const Vector& x) { return Vector::Constant(1, x[0] * x[1]).eval(); });
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "incompat/error.hpp"
#include "incompat/forms/bit_rows.hpp"

namespace incompat {

/// From an image file to a model's input: resize, crop the centre, scale to [0, 1], then normalise each channel.
struct Preprocessing {
  Shape resize{};  ///< the shorter side, or height and width; empty for none
  Shape crop{};    ///< one side, or height and width
  std::string interpolation = "bilinear";
  std::vector<double> mean{};  ///< one value, or one for each channel
  std::vector<double> std{};
  bool crop_rounds_down = false;  ///< an odd margin is halved downward (Hugging Face), not to even (torchvision)
  bool fit_inside = false;        ///< the image keeps its proportions, and is made as large as fits inside `resize`
  std::vector<double> padding{};  ///< where the crop is larger than the image, from 0 to 1; black when empty
  bool reverse_channels = false;  ///< blue comes first, also in `mean`, `std` and `padding`
};

enum class OutputKind : std::uint8_t {
  kUnknown,  ///< taken for probabilities if they look like them, and else, with a warning, for logits
  kLogits,
  kProbabilities,
  kDetections,         ///< one row for each box: x1, y1, x2, y2, objectness, class scores
  kIndependentLogits,  ///< of a multi-label model: each goes through a sigmoid of its own
  kIndependentProbabilities,
  kValues,  ///< such as a regressor's, which have no probability
};

struct ModelInfo {
  std::string name = "model";
  Shape input_shape{};  ///< without the batch axis; empty when unknown, and -1 for a free axis
  std::optional<Preprocessing> preprocessing{};
  std::vector<std::string> labels{};
  OutputKind output = OutputKind::kUnknown;
  bool has_gradients = false;
  bool has_layers = false;
  std::string device = "cpu";
  std::string precision = "fp32";
  std::string fingerprint{};  ///< differs between models, so that a run folder never mixes two

  /// The relative rounding of the type that the outputs are computed in, such as 2^-10 for float16, if `precision` does
  /// not say it. When it is empty, the outputs' own bits are the only evidence.
  std::optional<double> rounding{};

  /// Whole numbers in its input stand for tokens or categories, so they get no noise and are never kept in part.
  bool takes_codes = false;

  /// It has no order of the axes of its own, as a network has, and gets each array as that was given.
  bool is_plain_function = false;

  std::optional<Index> batch{};   ///< the most inputs that are worth passing at once, if it is slow to call
  std::vector<Notice> notices{};  ///< on how it was read, which every probe repeats
};

/// What a model returns for a batch.
struct Outputs {
  Rows values;
  Shape shape{};  ///< of one row; a flat list when empty
};

/// Given a batch's outputs, the weight of each in the sum that is to be differentiated.
using OutputWeights = std::function<Rows(const Rows& outputs)>;

/// A spatial layer's values for one input and the gradient with respect to them, one channel in each row.
struct LayerGradient {
  std::string layer;
  Index height = 0;
  Index width = 0;
  Rows values;
  Rows gradient;
  bool is_stem = false;  ///< it was not asked for, and most of the model comes after it
};

/// What masks are applied to. Entry j of a masked input is baseline[j] + z[owner[j]] * (input[j] - baseline[j]).
struct MaskedInput {
  const Shape* shape;
  const Vector* input;
  const Vector* baseline;
  const std::vector<std::int32_t>* owner;
  Index batch;  ///< the most inputs that the model may see at once
};

/// One tensor of learnt weights. Its layer is its name up to the last dot.
struct WeightTensor {
  std::string name;
  Shape shape;
};

/// Receives the outputs of one batch after another, in order.
using OutputSink = std::function<void(const Outputs&)>;

/// Anything that maps a batch of inputs to outputs. Only `forward` is required.
class Model {
 public:
  explicit Model(ModelInfo info = {}) : info_(std::move(info)) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] const ModelInfo& info() const { return info_; }

  /// Each row of `inputs` is one input of the given shape, in row-major order.
  [[nodiscard]] virtual Outputs forward(const Shape& shape, const Rows& inputs) = 0;

  /// For each input, the gradient of its weighted sum of outputs.
  [[nodiscard]] virtual Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights);

  /// At the named layer, or at the last spatial one when the name is empty.
  [[nodiscard]] virtual LayerGradient layer_gradient(const Shape& shape, const Rows& input,
                                                     const OutputWeights& weights, const std::string& layer);

  /// Runs one masked input for each row z. By default the masks are expanded here and passed to `forward`; a runtime
  /// overrides these to expand them on its own device.
  virtual void forward_masked(const MaskedInput& scene, const BitRows& kept, const OutputSink& sink);
  virtual void forward_blended(const MaskedInput& scene, const Rows& kept, const OutputSink& sink);

  /// The randomisation tests need these three. The list runs from the input to the output, and is empty by default.
  /// The copy has other values in the named tensors, and should share the rest with this model, which stays as it is.
  [[nodiscard]] virtual std::vector<WeightTensor> weights();
  [[nodiscard]] virtual Vector values_of_weights(const std::string& name);
  [[nodiscard]] virtual std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced);

  /// For each input, the results of the named layer, or of all layers end to end when the name is empty. A model that
  /// does not show them gives no column.
  [[nodiscard]] virtual Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer);

 protected:
  [[nodiscard]] ModelInfo& mutable_info() { return info_; }

 private:
  ModelInfo info_;
};

/// A model from plain functions of one flattened input. `gradient(x, k)` is that of output k, and may be left out.
[[nodiscard]] std::unique_ptr<Model> function_model(std::function<Vector(const Vector&)> forward,
                                                    std::function<Vector(const Vector&, Index)> gradient = {},
                                                    ModelInfo info = {});

}  // namespace incompat

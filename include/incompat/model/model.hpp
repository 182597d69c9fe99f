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

/// The steps from an image file to a model's input: resize, crop the centre, scale to [0, 1], then normalise each
/// channel.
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
  kUnknown,  ///< found out from how far the outputs reach, or else refused where a probability is needed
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

  /// The machine epsilon of the type that the outputs are computed in, such as 2^-10 for float16, if `precision` does
  /// not imply it. When it is empty, it is estimated from the outputs' bits.
  std::optional<double> rounding{};

  /// Integers in the input stand for tokens or categories, so they get no noise and are never blended with a baseline.
  bool takes_codes = false;

  /// A plain function gets each array with its axes as given, whereas a network gets images with channels first.
  bool is_plain_function = false;

  std::optional<Index> batch{};   ///< the model's preferred batch size, if it has one
  std::vector<Notice> notices{};  ///< remarks on how the model was loaded, which every report shows

  /// What a report runs if it names none, where this model's field has its own. With scores here, it has no metrics
  /// by default.
  std::vector<std::string> usual_scores{};
  std::vector<std::string> usual_methods{};
};

/// What a model returns for a batch.
struct Outputs {
  Rows values;
  Shape shape{};  ///< the shape of one row; empty for a flat list
};

/// Maps a batch's outputs to their weights in the sum that is differentiated.
using OutputWeights = std::function<Rows(const Rows& outputs)>;

/// A spatial layer's values for one input and the gradient with respect to them, one channel in each row.
struct LayerGradient {
  std::string layer;
  Index height = 0;
  Index width = 0;
  Rows values;
  Rows gradient;
  bool is_stem = false;  ///< the layer was chosen by default, and most of the model comes after it
};

/// An input that masks are applied to. For a mask z, entry j is baseline[j] + z[owner[j]] * (input[j] - baseline[j]).
struct MaskedInput {
  const Shape* shape;
  const Vector* input;
  const Vector* baseline;
  const std::vector<std::int32_t>* owner;  ///< the feature that each entry belongs to
  Index batch;                             ///< the most inputs that the model may see at once
};

/// The input that is being explained, without noise. Its members mean what MaskedInput's do.
struct ExplainedInput {
  Shape shape;
  Vector input;
  Vector baseline;
  std::vector<std::int32_t> owner;

  mutable std::vector<Notice> notices{};  ///< a model may add remarks on how it ran this input, which the report shows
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

  /// Sets `info().fingerprint`. Hashing the weights is slow, so a caller may put it off until a run needs it.
  void set_fingerprint(std::string fingerprint) { info_.fingerprint = std::move(fingerprint); }

  /// Each row of `inputs` is one input of the given shape, in row-major order.
  [[nodiscard]] virtual Outputs forward(const Shape& shape, const Rows& inputs) = 0;

  /// Returns, for each input, the gradient of its weighted sum of outputs.
  [[nodiscard]] virtual Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights);

  /// Returns the values and the gradient at the named layer, or at the last spatial layer when the name is empty.
  [[nodiscard]] virtual LayerGradient layer_gradient(const Shape& shape, const Rows& input,
                                                     const OutputWeights& weights, const std::string& layer);

  /// Runs one masked input for each row z. By default the masks are expanded here and passed to `forward`; a runtime
  /// overrides these to expand them on its own device.
  virtual void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink);
  virtual void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink);

  /// Tells the model which input the next calls explain. A model that checks or caches something for each input can key
  /// it by this pointer, which expires when the input is done with. By default nothing happens.
  virtual void set_explained_input(const std::shared_ptr<const ExplainedInput>& /*input*/) {}

  /// A report may study several inputs at once. It still makes one call of the model at a time, on the thread that
  /// called the report, unless this says that several threads may call it together.
  [[nodiscard]] virtual bool is_thread_safe() const { return false; }

  /// The randomisation tests need these three. `weights` lists the tensors from the input to the output, and none by
  /// default. `with_weights` returns a copy with new values in the named tensors, which should share all the others.
  [[nodiscard]] virtual std::vector<WeightTensor> weights();
  [[nodiscard]] virtual Vector values_of_weights(const std::string& name);
  [[nodiscard]] virtual std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced);

  /// Returns one row for each input, with the activations of the named layer, or of all layers when the name is empty.
  /// By default the rows have no column.
  [[nodiscard]] virtual Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer);

 protected:
  [[nodiscard]] ModelInfo& mutable_info() { return info_; }

 private:
  ModelInfo info_;
};

/// Makes a model from functions of one flattened input. The optional `gradient(x, k)` is the gradient of output k.
[[nodiscard]] std::unique_ptr<Model> function_model(std::function<Vector(const Vector&)> forward,
                                                    std::function<Vector(const Vector&, Index)> gradient = {},
                                                    ModelInfo info = {});

}  // namespace incompat

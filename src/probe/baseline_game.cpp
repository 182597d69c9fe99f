// The game in which a removed feature's entries take a baseline's values.
#include "io/npy.hpp"
#include "probe/readout.hpp"
#include "probe/removal.hpp"
#include "probe/tensor_game.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

void check(const Input& input) {
  require(!input.shape.empty() && input.values.size() > 0 && count_of(input.shape) == input.values.size(),
          "the input has shape {} and {} values. They must agree, and not be empty.", shape_text(input.shape),
          input.values.size());
  require(input.values.size() <= limits::kInputEntries, "an input of shape {} is past the limit of {} entries.",
          shape_text(input.shape), limits::kInputEntries);
  require(input.values.allFinite(), "the input holds NaN or infinity. Replace those values.");
  require(input.entry_names.empty() || std::ssize(input.entry_names) == input.values.size(),
          "there are {} names for {} entries. Give one for each.", input.entry_names.size(), input.values.size());
}

class BaselineGame final : public TensorGame {
 public:
  // The features and the baseline are shared, since noise makes many copies of a game that differ in the input alone.
  BaselineGame(Model& model, Input input, std::shared_ptr<const Features> features,
               std::shared_ptr<const Vector> baseline)
      : model_(&model), input_(std::move(input)), features_(std::move(features)), baseline_(std::move(baseline)) {}

  const ModelInfo& model() const override { return model_->info(); }
  Model& runner() const override { return *model_; }
  const Input& input() const override { return input_; }
  const Features& partition() const override { return *features_; }
  const Vector& baseline() const override { return *baseline_; }
  Index features() const override { return features_->count(); }
  bool can_blend() const override { return true; }

  /// As floats, and with one zero, so that the type that an input was saved in does not change its draws.
  std::string identity() const override {
    const Eigen::VectorXf rounded = input_.values.cast<float>().array() + 0.0F;
    return std::string(bytes_of(rounded.data(), rounded.size()));
  }

  std::vector<std::string> feature_names() const override {
    return std::ssize(input_.entry_names) == features() ? input_.entry_names : std::vector<std::string>{};
  }

  std::vector<Index> inert_features() const override {
    const Vector differences = features_->sum((input_.values - *baseline_).cwiseAbs());
    std::vector<Index> inert;
    for (Index i = 0; i < differences.size(); ++i) {
      if (differences[i] == 0) inert.push_back(i);
    }
    return inert;
  }

  /// Expanded here and not on the model's device, which would not repay its set-up for a few masks.
  Outputs play(const BitRows& kept) override {
    Rows inputs(kept.rows(), input_.values.size());
    for (Index row = 0; row < inputs.rows(); ++row) {
      for (Index entry = 0; entry < inputs.cols(); ++entry) {
        inputs(row, entry) = kept(row, features_->owner()[entry]) ? input_.values[entry] : (*baseline_)[entry];
      }
    }
    return model_->forward(input_.shape, inputs);
  }

  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override {
    play_on(*features_, kept, batch, sink);
  }

  void blend_batches(const Rows& kept, Index batch, const OutputSink& sink) override {
    blend_on(*features_, kept, batch, sink);
  }

  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    model_->forward_masked(scene_for(features, batch), kept, sink);
  }

  void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) override {
    model_->forward_blended(scene_for(features, batch), kept, sink);
  }

  std::shared_ptr<TensorGame> moved_to(Vector values) const override {
    Input moved = input_;
    moved.values = std::move(values);
    check(moved);
    return std::make_shared<BaselineGame>(*model_, std::move(moved), features_, baseline_);
  }

  std::shared_ptr<TensorGame> regrouped(Features features) const override {
    return std::make_shared<BaselineGame>(*model_, input_, std::make_shared<Features>(std::move(features)), baseline_);
  }

 private:
  [[nodiscard]] Scene scene_for(const Features& features, Index batch) const {
    return {&input_.shape, &input_.values, baseline_.get(), &features.owner(), batch};
  }

  Model* model_;
  Input input_;
  std::shared_ptr<const Features> features_;
  std::shared_ptr<const Vector> baseline_;
};

}  // namespace

std::shared_ptr<Game> baseline_game(Model& model, Input input, const Removal& removal) {
  check(input);
  auto features = std::make_shared<Features>(removal.features.of(input));
  auto baseline = std::make_shared<Vector>(removal.baseline.of(input));
  return std::make_shared<BaselineGame>(model, std::move(input), std::move(features), std::move(baseline));
}

Abilities abilities_of(const ModelInfo& model, const ProbeOptions& options) {
  // A detection's score is a maximum over boxes, which we take outside the model.
  const bool gradients = model.has_gradients && !explains_a_detection(model, options);
  return {.blending = true,
          .entries = true,
          .gradients = gradients,
          .layers = gradients && model.has_layers,
          .image = true};
}

}  // namespace incompat::detail

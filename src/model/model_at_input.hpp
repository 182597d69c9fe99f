/// The way in which a study calls a model.
#pragma once

#include "incompat/model/model.hpp"
#include "support/calling_thread.hpp"

namespace incompat::detail {

/// Tells the model before each call which input is explained, and makes the call on a thread that the model allows.
class ModelAtInput {
 public:
  ModelAtInput(Model& model, std::shared_ptr<const ExplainedInput> explained)
      : model_(&model), explained_(std::move(explained)) {}

  /// Returns call(model).
  template <class Call>
  std::invoke_result_t<Call, Model&> with(const Call& call) const {
    const auto run = [&] {
      model_->set_explained_input(explained_);
      return call(*model_);
    };
    return model_->is_thread_safe() ? run() : on_calling_thread(run);
  }

  [[nodiscard]] Outputs forward(const Shape& shape, const Rows& inputs) const {
    return with([&](Model& model) { return model.forward(shape, inputs); });
  }

  [[nodiscard]] Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) const {
    return with([&](Model& model) { return model.gradient(shape, inputs, weights); });
  }

  [[nodiscard]] LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                                             const std::string& layer) const {
    return with([&](Model& model) { return model.layer_gradient(shape, input, weights, layer); });
  }

  [[nodiscard]] Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer) const {
    return with([&](Model& model) { return model.activations(shape, inputs, layer); });
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) const {
    with([&](Model& model) { model.forward_masked(masked, kept, sink); });
  }

  void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink) const {
    with([&](Model& model) { model.forward_blended(masked, kept, sink); });
  }

 private:
  Model* model_;
  std::shared_ptr<const ExplainedInput> explained_;
};

}  // namespace incompat::detail

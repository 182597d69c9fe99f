/// Copies of a model with other weights. Each is made once, for all the inputs, methods and scores that want it.
#pragma once

#include "incompat/model/model.hpp"

namespace incompat::detail {

struct WeightedLayer {
  std::string name;
  std::vector<WeightTensor> tensors;
};

/// How new weights are drawn.
struct Randomisation {
  bool from_output = true;  ///< the layers go from the output down, or from the input up

  /// Otherwise a layer starts afresh as PyTorch's do: uniform within 1 / sqrt(fan-in), or 1 and 0 in a normalisation.
  bool on_unit_interval = false;
  std::uint64_t seed = 0;
};

class ModelVariants {
 public:
  /// The model must outlive this.
  explicit ModelVariants(Model& model) : model_(&model) {}

  /// Lists the layers from the input to the output. A model that does not show its weights has none.
  [[nodiscard]] const std::vector<WeightedLayer>& layers();

  /// The model with so many layers drawn anew. A layer's weights are the same in every copy that has it drawn.
  [[nodiscard]] Model& randomised(const Randomisation& how, Index layers);

  /// The model whose first bias undoes a shift of every entry of the input. Null if its first layer has no bias.
  [[nodiscard]] Model* undoing_shift(double shift);

 private:
  Model* model_;
  std::optional<std::vector<WeightedLayer>> layers_;
  std::map<std::string, std::map<Index, std::shared_ptr<Model>>> randomised_;
  std::map<double, std::shared_ptr<Model>> shifted_;
};

}  // namespace incompat::detail

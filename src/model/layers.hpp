/// Finds Grad-CAM's layer from the names and shapes of one pass, so that the runtimes and Python choose alike.
#pragma once

#include "incompat/model/model.hpp"

namespace incompat::detail {

/// A tensor that a forward pass on one input computed from it.
struct PassResult {
  std::string operation;  ///< such as "conv2d" or "aten::relu"
  std::string path;       ///< the dotted path of the module that computed it; empty for the model's own code
  Shape shape;
};

/// How a tensor's values lie on the input's plane.
struct MapLayout {
  Index height = 0;
  Index width = 0;
  bool channels_last = false;
  Index other_tokens = 0;  ///< such as a class token; they come before the patches
};

struct ChosenLayer {
  std::size_t position = 0;  ///< among the results
  std::string name;
  MapLayout layout{};
  bool is_stem = false;

  /// Arranges the layer's values and gradient, each given in row-major order, as one channel in each row.
  [[nodiscard]] LayerGradient with(const Vector& values, const Vector& gradient) const;
};

/// Chooses the last feature map inside the module that `layer` names. When that is empty it is the last map of a
/// convolutional network, or in a transformer the normalised tokens that enter the last attention: later patches may no
/// longer reach the output. `results` are in the order of the pass. One that no module computed is named by its
/// operation.
[[nodiscard]] ChosenLayer choose_layer(const std::vector<PassResult>& results, const std::string& layer,
                                       const Shape& input);

}  // namespace incompat::detail

/// A decorator that makes a model faster. It is the only header of this room that the runtimes and the bindings need.
///
/// A rewrite is a faster form of a model: its convolutional trunk in our CPU kernels with shared activations, or the
/// same graph rearranged for its own runtime. An unusual model can break a rewrite's assumptions, and only for some
/// inputs: rounding that turns an exact zero into noise matters only where zeros occur. So the decorator compares a
/// rewrite with the original on each explained input before it uses it there, and drops it for an input on which
/// they disagree.
#pragma once

#include "accel/recorder.hpp"
#include "incompat/model/model.hpp"

namespace incompat::detail::accel {

/// A model cut in two: the trunk runs in our kernels, and the head in the model's own runtime.
struct TrunkAndHead {
  std::vector<Layer> trunk;
  std::shared_ptr<Model> head;  ///< takes the trunk's result, channels first; null if the trunk is the whole model
};

/// Returns the model that runs the trunk in our kernels, and passes its result to the head.
[[nodiscard]] std::unique_ptr<Model> split_model(TrunkAndHead parts);

/// A runtime's model, which can offer rewrites of itself for inputs of one shape. Its `with_weights` returns another.
class Rewritable : public Model {
 public:
  using Model::Model;

  /// Returns nothing if the model has no trunk that is worth running. A Recorder finds the trunk.
  [[nodiscard]] virtual std::optional<TrunkAndHead> split(const Shape& shape) = 0;

  /// Returns the model arranged to suit the runtime's own kernels, as with channels last, or null.
  [[nodiscard]] virtual std::shared_ptr<Model> rearranged(const Shape& shape) = 0;
};

/// Returns a model that runs the fastest rewrite that passes the check. It runs the original until it has been given
/// an input by `set_explained_input`, and enough work on that input to repay the check.
[[nodiscard]] std::unique_ptr<Model> accelerate(std::shared_ptr<Rewritable> original);

/// Returns the model that `accelerate` was given to make this one.
[[nodiscard]] Rewritable& original_of(Model& accelerated);

}  // namespace incompat::detail::accel

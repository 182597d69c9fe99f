/// Quicker ways to run a model, and the check that each must pass.
///
/// A rewrite rests on assumptions that an odd model may break, and only for some inputs: rounding that turns an exact
/// zero into noise matters only where zeros occur. So before it runs for an input, it is compared with the model as
/// given on that input, its baseline and two masked copies, and on a gradient before it gives gradients. One that
/// disagrees is dropped, with a notice.
#pragma once

#include "accel/recorder.hpp"
#include "incompat/model/model.hpp"

namespace incompat::detail {

/// A model as a trunk that the core runs, and the rest.
struct TrunkAndHead {
  std::vector<network::Layer> trunk;
  std::shared_ptr<Model> head;  ///< takes the trunk's result, channels first; null if that is the model's result
};

/// A runtime's model as it was given, which can also offer other forms of itself for inputs of one shape.
class Rewritable : public Model {
 public:
  using Model::Model;

  [[nodiscard]] virtual std::optional<TrunkAndHead> split(const Shape& shape) = 0;

  /// Arranged to suit the runtime's own kernels, as with channels last; or null.
  [[nodiscard]] virtual std::shared_ptr<Model> rearranged(const Shape& shape) = 0;
};

/// One input, as a rewrite is checked on it.
using TrialInput = ExplainedInput;

/// Runs the quickest form that agrees with the model as given, once there is enough work to repay the check.
class CheckedModel : public Model {
 public:
  using Model::Model;

  [[nodiscard]] virtual Rewritable& as_given() = 0;

  /// Says which input the calls that follow are about. Until it is told one, it runs the model as given.
  virtual void attend_to(const std::shared_ptr<const TrialInput>& subject) = 0;
  void set_explained_input(const std::shared_ptr<const ExplainedInput>& input) final { attend_to(input); }
};

[[nodiscard]] std::unique_ptr<CheckedModel> with_rewrites(std::shared_ptr<Rewritable> model);

[[nodiscard]] std::unique_ptr<Model> model_of(TrunkAndHead split);

}  // namespace incompat::detail

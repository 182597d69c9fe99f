#include "probe/for_search.hpp"

#include "model/batches.hpp"
#include "probe/state.hpp"

namespace incompat::detail {

BitRows masks_run_on(const Probe& probe, const Features& features) {
  return probe.state().pool.masks(probe.state().key_of(features, features.count()), features.count());
}

bool has_slopes(const Probe& probe) {
  return probe.abilities().gradients && probe.abilities().blending && probe.state().tensor->removes_to_background();
}

std::optional<Slopes> slopes_at(Probe& probe, const Rows& kept, const Features& features, Reading reading) {
  ProbeFamily& family = *probe.state().family;
  const TensorGame& game = probe.state().required_tensor();
  const Input& input = game.input();
  family.admit(reading);
  check_batching(probe);
  // Whether the target leads is a step, so its probability stands in.
  const int position = family.readout->position_of(reading == Reading::kIsPredicted ? Reading::kProbability : reading);
  const Index first_turn = family.gradient_passes;
  const auto removed = [&](Index mask) {
    return game.background().row((first_turn + mask) % game.background().rows());
  };

  Slopes slopes{Vector::Constant(kept.rows(), NAN), Rows(kept.rows(), kept.cols())};
  const auto run = [&](Index first, Index count) {
    Rows inputs(count, input.values.size());
    for (Index i = 0; i < count; ++i) {
      Vector shares = features.to_entries(kept.row(first + i));
      shares(input.discrete) = shares(input.discrete).array().round().eval();  // a code cannot be kept in part
      inputs.row(i) =
          removed(first + i) + shares.transpose().cwiseProduct(input.values.transpose() - removed(first + i));
    }
    return game.runner().gradient(input.shape, inputs, [&](const Rows& outputs) {
      require_rows(outputs.rows(), count);
      for (Index i = 0; i < count && outputs.allFinite(); ++i) {
        slopes.outputs[first + i] = family.readout->read({outputs}, i).at(position);
      }
      return family.readout->unsaturated_weights(outputs, reading);
    });
  };
  in_batches(kept.rows(), settled_gradient_batch(probe), run, [&](Index first, const Rows& gradients) {
    require_shape_of_input(gradients, gradients.rows(), probe);
    for (Index i = 0; i < gradients.rows(); ++i) {
      slopes.of_features.row(first + i) =
          features.sum(gradients.row(i).cwiseProduct(input.values.transpose() - removed(first + i)));
    }
    family.count_passes(gradients.rows(), true);
  });
  return slopes.outputs.allFinite() && slopes.of_features.allFinite() ? std::optional(std::move(slopes)) : std::nullopt;
}

}  // namespace incompat::detail

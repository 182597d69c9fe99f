/// The trial on which a rewrite is compared with the original model, and how closely the two must agree.
#pragma once

#include "incompat/model/model.hpp"

namespace incompat::detail::accel {

/// Returns the outputs for the input, its baseline and two masked copies, run at most `batch` at once.
[[nodiscard]] Rows trial_outputs(Model& model, const ExplainedInput& explained, Index batch);

/// Whether a trial at `tried_batch`, which is 0 if there was none, is enough for work at `batch`. Only batches reuse
/// pixels, so a trial on single inputs does not cover them.
[[nodiscard]] bool trial_covers(Index tried_batch, Index batch);

/// Returns the gradient of a fixed weighted sum of all outputs, at the input.
[[nodiscard]] Rows trial_gradient(Model& model, const ExplainedInput& explained);

[[nodiscard]] bool outputs_agree(const Rows& found, const Rows& expected, const ModelInfo& model);
[[nodiscard]] bool gradients_agree(const Rows& found, const Rows& expected, const ModelInfo& model);

}  // namespace incompat::detail::accel

/// What a rewrite of a model is compared on, and how closely it must agree.
#pragma once

#include "accel/rewrites.hpp"

namespace incompat::detail {

/// For the input, its baseline and two masked copies, at most `batch` at once.
[[nodiscard]] Rows trial_outputs(Model& model, const TrialInput& subject, Index batch);

/// Whether a trial at `tried_batch`, which is 0 if there was none, vouches for work at `batch`. One of single inputs
/// does not for batches, since only those reuse pixels.
[[nodiscard]] bool trial_covers(Index tried_batch, Index batch);

/// At the input, of a fixed mix of all outputs.
[[nodiscard]] Rows trial_gradient(Model& model, const TrialInput& subject);

[[nodiscard]] bool outputs_agree(const Rows& found, const Rows& expected, const ModelInfo& model);
[[nodiscard]] bool gradients_agree(const Rows& found, const Rows& expected, const ModelInfo& model);

}  // namespace incompat::detail

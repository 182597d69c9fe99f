/// What a probe can do beyond removing features, when its game has a tensor (`Abilities::entries`): run the model at
/// other inputs, and take gradients. Each call is refused for a game that has none.
///
///     Probe probe(*model, input);
///     const Vector effects = gradient_of(probe).cwiseProduct(probe.input().values - baseline_of(probe));
///     const Vector phi = probe.features().sum(effects);
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat {

/// Writes input i of a series into the row that it is given. While a model on a device runs, it is called from another
/// thread, so it must not use the probe's model.
using InputFill = std::function<void(Index i, Eigen::Ref<Eigen::RowVectorXd> row)>;

/// The values that removed entries take. For a background, this is the mean of its rows.
[[nodiscard]] const Vector& baseline_of(const Probe& probe);

/// The background's rows, or the baseline as the only row.
[[nodiscard]] const Rows& background_of(const Probe& probe);

/// The explained output at each of a series of inputs. These do not enter the pool.
[[nodiscard]] Vector values_at(Probe& probe, Index count, const InputFill& fill, Reading reading = Reading::kChosen);

/// Passes the gradient of the explained output at each of a series of inputs to `take`, in order.
void gradients_at(Probe& probe, Index count, const InputFill& fill,
                  const std::function<void(Index i, const Vector& gradient)>& take);

/// The gradient at the probe's own input. It is computed once.
[[nodiscard]] const Vector& gradient_of(Probe& probe);

/// The values and the gradient at the named layer, or at the last spatial one when the name is empty.
[[nodiscard]] LayerGradient layer_gradient_of(Probe& probe, const std::string& layer);

}  // namespace incompat

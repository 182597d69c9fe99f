#pragma once

#include "accel/recorder.hpp"

namespace incompat::detail::network {

/// The layer that does what one of PyTorch's operators does, if there is one. `extents` has those of all values so far.
[[nodiscard]] std::optional<Layer> layer_for(std::string_view name, const Operands& operands,
                                             const std::vector<Extent>& extents);

/// The same for what follows a network's last feature map: a mean over it, flattening, and dense layers. A flat value
/// keeps the extent of its map, and a dense layer is a convolution whose window covers that.
[[nodiscard]] std::optional<Layer> dense_layer_for(std::string_view name, const Operands& operands,
                                                   const std::vector<Extent>& extents);

}  // namespace incompat::detail::network

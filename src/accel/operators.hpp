#pragma once

#include "accel/recorder.hpp"

namespace incompat::detail::accel {

/// Returns the layer that is equivalent to one of PyTorch's operators, if any. `extents` has each earlier value's size.
[[nodiscard]] std::optional<Layer> layer_for(std::string_view name, const Operands& operands,
                                             const std::vector<Extent>& extents);

/// Returns the layer for an operator after the last feature map: a global mean, flattening or a dense layer. A flat
/// value keeps the extent of its map, and a dense layer is a convolution whose window covers the map.
[[nodiscard]] std::optional<Layer> dense_layer_for(std::string_view name, const Operands& operands,
                                                   const std::vector<Extent>& extents);

}  // namespace incompat::detail::accel

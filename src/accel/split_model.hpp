#pragma once

#include "accel/accelerate.hpp"

namespace incompat::detail::accel {

/// Returns the model that runs the trunk in our kernels, and passes its result to the head.
[[nodiscard]] std::unique_ptr<Model> split_model(TrunkAndHead parts);

}  // namespace incompat::detail::accel

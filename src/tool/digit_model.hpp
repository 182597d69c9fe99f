#pragma once

#include "incompat/model/model.hpp"

namespace incompat::tool {

/// The demo's classifier of handwritten digits, with gradients and layers. It needs no runtime.
[[nodiscard]] std::unique_ptr<Model> digit_model();

}  // namespace incompat::tool

#pragma once

#include "runtimes/torch/tensors.hpp"

namespace incompat::detail {

/// The module must be in evaluation mode, and already on its device.
[[nodiscard]] std::unique_ptr<Model> model_of(const torch::jit::Module& module, ModelInfo info, Placement placement,
                                              const std::string& result);

/// The one line of a LibTorch error that says what went wrong.
[[nodiscard]] std::string cause_of(const std::exception& error);

}  // namespace incompat::detail

#pragma once

#include <string_view>

#include "incompat/model/model.hpp"
#include "incompat/model/runtime_options.hpp"

/// What the runtimes share.
namespace incompat::detail {

/// Fills in an exported model's description, from the JSON that docs/files.md specifies. Empty text changes nothing.
void read_metadata(std::string_view json, ModelInfo& info);

/// The GPU that the options ask for, given how many there are; empty for the CPU.
[[nodiscard]] std::optional<int> gpu_for(const RuntimeOptions& options, int available, std::string_view runtime);

/// How many GPUs this process may use, for ONNX Runtime, which cannot be asked.
[[nodiscard]] int gpus_of_driver();

}  // namespace incompat::detail

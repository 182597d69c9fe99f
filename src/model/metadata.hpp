#pragma once

#include <filesystem>
#include <string_view>

#include "incompat/model/model.hpp"
#include "incompat/model/runtime_options.hpp"

/// What the runtimes share.
namespace incompat::detail {

/// Fills in what an exported model says of itself: the JSON that docs/files.md describes. Empty text says nothing.
void read_metadata(std::string_view json, ModelInfo& info);

/// Whether a model file is ONNX, by its first byte or else its extension. Refuses a file that cannot be read.
[[nodiscard]] bool is_onnx_file(const std::filesystem::path& path);

/// A hash of a file of any size.
[[nodiscard]] std::string fingerprint_of_file(const std::filesystem::path& path);

/// The GPU that the options ask for, given how many there are; empty for the CPU.
[[nodiscard]] std::optional<int> gpu_for(const RuntimeOptions& options, int available, std::string_view runtime);

}  // namespace incompat::detail

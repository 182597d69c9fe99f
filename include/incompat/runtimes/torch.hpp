// Models in TorchScript files.
//
//     incompat::set_torch_threads(4);
//     const auto model = incompat::load_torchscript("model.pt", {.device = "cpu"});
//     const incompat::Outputs scores = model->forward({3, 224, 224}, incompat::Rows::Zero(1, 3 * 224 * 224));
#pragma once

#include <filesystem>
#include <string_view>

#include "incompat/model/model.hpp"
#include "incompat/model/runtime_options.hpp"

namespace incompat {

/// A TorchScript model, in evaluation mode, with gradients and layers. A model file is code: load only those that
/// you trust. Link incompat::torch.
[[nodiscard]] std::unique_ptr<Model> load_torchscript(const std::filesystem::path& path,
                                                      const RuntimeOptions& options = {});

/// Loads a TorchScript model from a file's bytes, as `load_torchscript` does from its path.
[[nodiscard]] std::unique_ptr<Model> parse_torchscript(std::string_view bytes, const std::string& name,
                                                       const RuntimeOptions& options = {});

/// Sets LibTorch's threads on the CPU, for the whole process.
void set_torch_threads(int count);

/// The number of GPUs that LibTorch can use.
[[nodiscard]] int cuda_devices();

}  // namespace incompat

// Models in ONNX files.
//
//     const auto model = incompat::load_onnx("model.onnx", {.device = "cpu", .threads = 4});
//     const incompat::Outputs scores = model->forward({3, 224, 224}, incompat::Rows::Zero(1, 3 * 224 * 224));
#pragma once

#include <filesystem>

#include "incompat/model/model.hpp"
#include "incompat/model/runtime_options.hpp"

namespace incompat {

/// An ONNX model with one input. It gives no gradients. Its batch size may be fixed. Link incompat::onnx.
[[nodiscard]] std::unique_ptr<Model> load_onnx(const std::filesystem::path& path, const RuntimeOptions& options = {});

}  // namespace incompat

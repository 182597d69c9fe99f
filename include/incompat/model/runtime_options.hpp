// Where and how a model file runs: the last argument of load_torchscript and load_onnx.
//
//     const incompat::RuntimeOptions options{.device = "cuda:1", .precision = "tf32"};
#pragma once

#include <optional>
#include <string>

namespace incompat {

struct RuntimeOptions {
  std::string device = "auto";  ///< auto takes a GPU when there is one; or cpu, cuda, cuda:K

  /// fp32; bf16, for forward passes only, since its gradients are far off; or tf32, on a GPU.
  std::string precision = "fp32";

  bool detector = false;  ///< the model returns boxes, though its file does not say so

  /// ONNX Runtime's threads. LibTorch's belong to the whole process: see set_torch_threads.
  std::optional<int> threads{};

  std::string result{};  ///< of a model with several results, the name or position of the one to explain

  /// This process's place among those on its machine, which take the GPUs in turn unless `device` names one.
  int turn = 0;
};

}  // namespace incompat

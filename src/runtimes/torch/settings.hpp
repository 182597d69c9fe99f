/// LibTorch's settings for one call. They are put back afterwards, since the process may not be ours.
#pragma once

#include <ATen/Context.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/version.h>

#include <functional>
#include <vector>

namespace incompat::detail {

class CallSettings {
 public:
  CallSettings() = default;
  CallSettings(const CallSettings&) = delete;
  CallSettings& operator=(const CallSettings&) = delete;
  ~CallSettings() {
    for (const auto& undo : undo_) undo();
  }

#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
  /// Each operation is set apart, since the older, global getters throw once a program has used these setters.
  void allow_tf32(bool allowed) {
    constexpr auto kCuda = at::Float32Backend::CUDA;
    using enum at::Float32Precision;
    for (const auto operation : {at::Float32Op::CONV, at::Float32Op::RNN, at::Float32Op::MATMUL}) {
      const at::Float32Precision found = at::globalContext().float32Precision(kCuda, operation);
      if ((found == TF32) == allowed) continue;
      at::globalContext().setFloat32Precision(kCuda, operation, allowed ? TF32 : IEEE);
      undo_.emplace_back([=] {
        // A value that was inherited goes on being so.
        at::globalContext().setFloat32Precision(kCuda, operation, NONE);
        if (at::globalContext().float32Precision(kCuda, operation) != found)
          at::globalContext().setFloat32Precision(kCuda, operation, found);
      });
    }
  }
#else
  void allow_tf32(bool allowed) {
    undo_.emplace_back(
        [convolutions = at::globalContext().allowTF32CuDNN(), products = at::globalContext().allowTF32CuBLAS()] {
          at::globalContext().setAllowTF32CuDNN(convolutions);
          at::globalContext().setAllowTF32CuBLAS(products);
        });
    at::globalContext().setAllowTF32CuDNN(allowed);
    at::globalContext().setAllowTF32CuBLAS(allowed);
  }
#endif

  void avoid_cudnn() {
    undo_.emplace_back(
        [found = at::globalContext().userEnabledCuDNN()] { at::globalContext().setUserEnabledCuDNN(found); });
    at::globalContext().setUserEnabledCuDNN(false);
  }

 private:
  // The executor would profile and recompile for each new batch size, and gain nothing on a frozen graph.
  torch::jit::GraphOptimizerEnabledGuard unoptimised_{false};
  std::vector<std::function<void()>> undo_;
};

}  // namespace incompat::detail

/// LibTorch's settings for one call. They are put back afterwards, since the process may not be ours.
#pragma once

#include <ATen/Context.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/version.h>

#include <functional>
#include <vector>
#include "support/threads.hpp"

namespace incompat::detail {

class CallSettings {
 public:
  CallSettings() = default;
  CallSettings(const CallSettings&) = delete;
  CallSettings& operator=(const CallSettings&) = delete;
  ~CallSettings() {
    for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
  }

  /// Sets LibTorch's older and newer flags alike, since the older getters throw while the two disagree.
  void allow_tf32(bool allowed) {
    at::Context& context = at::globalContext();
    save_newer_flags();
    undo_.emplace_back([&context, convolutions = older_cudnn_flag(), products = context.float32MatmulPrecision()] {
      using enum at::Float32MatmulPrecision;
      context.setAllowTF32CuDNN(convolutions);
      context.setFloat32MatmulPrecision(products == HIGHEST ? "highest" : products == HIGH ? "high" : "medium");
    });
    context.setAllowTF32CuDNN(allowed);
    context.setAllowTF32CuBLAS(allowed);
  }

  void use_one_thread() { one_thread_.emplace(); }

  void avoid_cudnn() {
    undo_.emplace_back(
        [found = at::globalContext().userEnabledCuDNN()] { at::globalContext().setUserEnabledCuDNN(found); });
    at::globalContext().setUserEnabledCuDNN(false);
  }

 private:
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
  /// Saves each flag's own value, which shows only once the flags that it inherits from are cleared. It leaves them
  /// cleared, so that the older flags alone decide.
  void save_newer_flags() {
    using enum at::Float32Backend;
    using enum at::Float32Op;
    for (const auto& flag : {std::pair{GENERIC, ALL},
                             {CUDA, ALL},
                             {MKLDNN, ALL},
                             {CUDA, CONV},
                             {CUDA, RNN},
                             {CUDA, MATMUL},
                             {MKLDNN, MATMUL}}) {
      undo_.emplace_back([flag, found = at::globalContext().float32Precision(flag.first, flag.second)] {
        at::globalContext().setFloat32Precision(flag.first, flag.second, found);
      });
      at::globalContext().setFloat32Precision(flag.first, flag.second, at::Float32Precision::NONE);
    }
  }

  /// The getter throws unless the flag agrees with the newer ones, so those are set to its default first.
  static bool older_cudnn_flag() try {
    for (const auto operation : {at::Float32Op::CONV, at::Float32Op::RNN})
      at::globalContext().setFloat32Precision(at::Float32Backend::CUDA, operation, at::Float32Precision::TF32);
    return at::globalContext().allowTF32CuDNN();
  } catch (const c10::Error&) {
    return false;
  }
#else
  static void save_newer_flags() {}
  static bool older_cudnn_flag() { return at::globalContext().allowTF32CuDNN(); }
#endif

  // The executor would profile and recompile for each new batch size, and gain nothing on a frozen graph.
  torch::jit::GraphOptimizerEnabledGuard unoptimised_{false};
  std::vector<std::function<void()>> undo_;
  std::optional<OneThread> one_thread_;
};

}  // namespace incompat::detail

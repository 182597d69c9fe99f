#include "host.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <thread>

#include "cluster.hpp"
#include "incompat/runtimes/onnx.hpp"
#include "incompat/runtimes/torch.hpp"
#include "model/metadata.hpp"
#include "support/require.hpp"

namespace incompat::embedded {

std::string_view demo_model();

}  // namespace incompat::embedded

namespace incompat::cli {
namespace {

/// Ranks on one machine share its cores, and take its GPUs in turn.
RuntimeOptions placed(RuntimeOptions options) {
  const Share place = cluster::place_on_machine();
  if (place.count > 1 && !options.threads) {
    options.threads = std::max(1, static_cast<int>(std::thread::hardware_concurrency() / place.count));
#ifdef _OPENMP
    options.threads = std::min(*options.threads, omp_get_max_threads());  // mpirun may have bound it to fewer
#endif
  }
#ifdef _OPENMP
  if (options.threads) omp_set_num_threads(*options.threads);
#endif
#ifdef INCOMPAT_HAS_TORCH
  if (options.threads) set_torch_threads(*options.threads);
  if (place.count > 1 && cuda_devices() > 0 && (options.device == "auto" || options.device == "cuda")) {
    options.device = fmt::format("cuda:{}", place.index % cuda_devices());
  }
#endif
  return options;
}

#ifndef INCOMPAT_HAS_TORCH
[[noreturn]] void refuse_without_torch() {
  detail::refuse("this incompat was built without LibTorch. Run `pip install torch`, and build again.");
}
#endif

}  // namespace

std::unique_ptr<Model> NativeHost::load_model(const std::filesystem::path& file, const RuntimeOptions& options) {
  [[maybe_unused]] const RuntimeOptions here = placed(options);
  if (detail::is_onnx_file(file)) {
#ifdef INCOMPAT_HAS_ONNX
    return load_onnx(file, here);
#else
    detail::refuse(
        "this incompat was built without ONNX Runtime. Install it and build again, or use a TorchScript model.");
#endif
  }
#ifdef INCOMPAT_HAS_TORCH
  return load_torchscript(file, here);
#else
  refuse_without_torch();
#endif
}

std::unique_ptr<Model> NativeHost::demo_model([[maybe_unused]] const RuntimeOptions& options) {
#ifdef INCOMPAT_HAS_TORCH
  return parse_torchscript(embedded::demo_model(), "the bundled digit classifier", placed(options));
#else
  refuse_without_torch();
#endif
}

Share NativeHost::join_cluster() {
  cluster::join();
  return cluster::place();
}

void NativeHost::wait_for_all() { cluster::wait_for_all(); }

}  // namespace incompat::cli

#include "host.hpp"

#include "cluster.hpp"
#include "incompat/runtimes/onnx.hpp"
#include "incompat/runtimes/torch.hpp"
#include "model/files.hpp"
#include "support/require.hpp"

namespace incompat::cli {

std::unique_ptr<Model> NativeHost::load_model(const std::filesystem::path& file,
                                              [[maybe_unused]] const RuntimeOptions& options) {
  if (detail::format_of_file(file) == detail::ModelFormat::kOnnx) {
#ifdef INCOMPAT_HAS_ONNX
    return load_onnx(file, options);
#else
    detail::refuse(
        "this incompat was built without ONNX Runtime. Run `tools/dev build`, or install it and build again.");
#endif
  }
#ifdef INCOMPAT_HAS_TORCH
  if (options.threads) set_torch_threads(*options.threads);
  return load_torchscript(file, options);
#else
  detail::refuse(
      "this incompat was built without LibTorch. Run `tools/dev build`, or `pip install torch` and build again.");
#endif
}

Share NativeHost::join_cluster() {
  cluster::join();
  return cluster::place();
}

void NativeHost::wait_for_all() { cluster::wait_for_all(); }

}  // namespace incompat::cli

#include <ATen/Parallel.h>
#include <torch/cuda.h>

#include <fstream>
#include <sstream>

#include "incompat/runtimes/torch.hpp"
#include "io/file.hpp"
#include "model/metadata.hpp"
#include "runtimes/torch/graphs.hpp"
#include "runtimes/torch/model.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

constexpr std::string_view kHowToExport =
    "Export the model in Python with  torch.jit.trace(model.eval(), example).save(\"model.pt\")  or  "
    "incompat.export(model, \"model.pt\", example)  or run  python -m incompat export NAME model.pt";

/// A zip archive lists its members at its end.
void require_torchscript(std::string_view start, std::string_view end) {
  const auto lists = [&](std::string_view name) { return end.find(name) != std::string_view::npos; };
  const bool is_archive = start.starts_with("PK");
  require(!is_archive || lists("PK\x05\x06"), "the model file is cut off. Export or copy it again.");
  if (is_archive && lists("/constants.pkl") && !lists("archive_format")) return;
  require(!lists("archive_format") && !lists("serialized_exported_program"),
          "this is a .pt2 program from torch.export, and not TorchScript. {}", kHowToExport);
  require(!is_archive && !start.starts_with('\x80') && start.find("{\"") != 8,
          "this holds a state_dict or other saved weights, and not a TorchScript model. {}", kHowToExport);
  refuse("this is not a TorchScript or ONNX model. {}", kHowToExport);
}

at::ScalarType settle_type(torch::jit::Module& module) {
  at::ScalarType type = at::kFloat;
  for (const auto& attribute : module.attributes()) {
    if (!attribute.isTensor() || !attribute.toTensor().is_floating_point()) continue;
    const at::Tensor& tensor = attribute.toTensor();
    if (tensor.scalar_type() == at::kDouble && tensor.dim() > 0) type = at::kDouble;
    if (tensor.element_size() < 4) tensor.set_data(tensor.to(at::kFloat));
  }
  return type;
}

std::unique_ptr<Model> load(std::istream& stream, ModelInfo info, const RuntimeOptions& options) {
  const std::optional<int> gpu = gpu_for(options, cuda_devices(), "LibTorch");
  const at::Device device = gpu ? at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(*gpu)) : at::Device(at::kCPU);
  torch::jit::ExtraFilesMap extras{{"incompat.json", ""}};
  torch::jit::Module module;
  try {
    module = torch::jit::load(stream, device, extras);
  } catch (const std::exception& error) {
    refuse("LibTorch cannot load the model ({}). Export it again, with a PyTorch that is no newer than this LibTorch.",
           cause_of(error));
  }
  require(module.find_method("forward").has_value(), "the model has no forward method. {}", kHowToExport);
  if (module.hasattr("training")) put_in_evaluation_mode(module);
  const at::ScalarType type = settle_type(module);
  read_metadata(extras.at("incompat.json"), info);
  if (options.detector) info.output = OutputKind::kDetections;
  info.has_gradients = info.has_layers = true;
  info.device = device.str();
  info.precision = options.precision;
  return model_of(module, std::move(info), {device, type}, options.result);
}

}  // namespace

void set_torch_threads(int count) { at::set_num_threads(count); }

int cuda_devices() { return static_cast<int>(torch::cuda::device_count()); }

std::unique_ptr<Model> load_torchscript(const std::filesystem::path& path, const RuntimeOptions& options) {
  static_cast<void>(gpu_for(options, cuda_devices(), "LibTorch"));
  constexpr std::int64_t kDirectoryBytes = 1 << 23;
  const std::string end =
      read_part(path, std::max<std::int64_t>(0, size_of_file(path) - kDirectoryBytes), kDirectoryBytes);
  return concerning(path.string(), [&] {
    require_torchscript(read_part(path, 0, 16), end);
    std::ifstream file(path, std::ios::binary);
    return load(file, {.name = path.string(), .fingerprint = fingerprint_of_file(path)}, options);
  });
}

std::unique_ptr<Model> parse_torchscript(std::string_view bytes, const std::string& name,
                                         const RuntimeOptions& options) {
  require_torchscript(bytes.substr(0, 16), bytes);
  std::istringstream stream{std::string(bytes)};
  return load(stream, {.name = name, .fingerprint = fmt::format("{:016x}", hash_bytes(bytes))}, options);
}

}  // namespace incompat

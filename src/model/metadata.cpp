#include "model/metadata.hpp"

#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "model/outputs.hpp"
#include "model/rules.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr int kMetadataFormat = 2;

Preprocessing preprocessing_in(const nlohmann::json& steps) {
  return {.resize = steps.value("resize", Shape{}),
          .crop = steps.value("crop", Shape{}),
          .interpolation = steps.value("interpolation", "bilinear"),
          .mean = steps.value("mean", std::vector<double>{}),
          .std = steps.value("std", std::vector<double>{}),
          .crop_rounds_down = steps.value("crop_rounds_down", false),
          .fit_inside = steps.value("fit_inside", false),
          .padding = steps.value("padding", std::vector<double>{}),
          .reverse_channels = steps.value("reverse_channels", false)};
}

}  // namespace

void read_metadata(std::string_view json, ModelInfo& info) {
  if (json.empty()) return;
  try {
    auto data = nlohmann::json::parse(json);
    require(!data.contains("format") || data["format"] <= kMetadataFormat,
            "the model was exported in a newer format than this release reads, which is {}. Upgrade incompat.",
            kMetadataFormat);
    if (data["input_shape"].is_array()) info.input_shape = data["input_shape"].get<Shape>();
    if (data["labels"].is_array()) info.labels = data["labels"].get<std::vector<std::string>>();
    if (data["preprocessing"].is_object()) info.preprocessing = preprocessing_in(data["preprocessing"]);
    if (data["output"].is_string()) {
      info.output = output_kind_named(data["output"].get<std::string>()).value_or(info.output);
    }
  } catch (const nlohmann::json::exception& error) {
    refuse("the model's stored description is damaged ({}). Export it again.", printable(error.what()));
  }
}

std::optional<int> gpu_for(const RuntimeOptions& options, int available, std::string_view runtime) {
  const DeviceChoice device = device_named(options.device);
  const bool on_cpu = !device.gpu || (device.automatic && available == 0);
  require_precision(options.precision, on_cpu);
  if (on_cpu) return std::nullopt;
  require(
      available > 0,
      "no CUDA device is available: there is no GPU, or this {} was built without CUDA. Pass [[device=cpu]] or auto.",
      runtime);
  const std::int64_t index = device.any ? options.turn % available : device.gpu.value_or(0);
  require(index < available, "there is no CUDA device {}. Use cuda:0 to cuda:{}.", index, available - 1);
  return static_cast<int>(index);
}

int gpus_of_driver() {
  // It stays loaded, since a runtime is about to use it.
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return 0;
  auto* start = reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"));
  auto* ask = reinterpret_cast<int (*)(int*)>(::dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return start != nullptr && ask != nullptr && start(0) == 0 && ask(&count) == 0 ? count : 0;
}

}  // namespace incompat::detail

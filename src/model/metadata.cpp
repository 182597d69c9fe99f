#include "model/metadata.hpp"

#include <nlohmann/json.hpp>

#include "io/file.hpp"
#include "model/outputs.hpp"
#include "model/rules.hpp"
#include "support/hash.hpp"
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

bool is_onnx_file(const std::filesystem::path& path) {
  // An ONNX file starts with its version: field 1, a number.
  return read_part(path, 0, 1) == "\x08" || extension_of(path) == ".onnx";
}

std::string fingerprint_of_file(const std::filesystem::path& path) {
  constexpr std::int64_t kPiece = 1 << 22;
  std::uint64_t state = 0;
  for (std::int64_t at = 0; at < size_of_file(path); at += kPiece)
    state = hash_bytes(read_part(path, at, kPiece), state);
  return fmt::format("{:016x}", state);
}

std::optional<int> gpu_for(const RuntimeOptions& options, int available, std::string_view runtime) {
  const DeviceChoice device = device_named(options.device);
  const bool on_cpu = !device.gpu || (device.automatic && available == 0);
  require_precision(options.precision, on_cpu);
  if (on_cpu) return std::nullopt;
  const std::int64_t index = device.gpu.value_or(0);
  require(
      available > 0,
      "no CUDA device is available: there is no GPU, or this {} was built without CUDA. Pass [[device=cpu]] or auto.",
      runtime);
  require(index < available, "there is no CUDA device {}. Use cuda:0 to cuda:{}.", index, available - 1);
  return static_cast<int>(index);
}

}  // namespace incompat::detail

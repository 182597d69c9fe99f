#include "model/files.hpp"

#include "io/file.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"

namespace incompat::detail {

ModelFormat format_of(std::string_view start, std::string_view end) {
  if (start.starts_with('\x08')) return ModelFormat::kOnnx;  // ONNX starts with protobuf field 1, its version
  const auto lists = [&](std::string_view name) { return end.find(name) != std::string_view::npos; };
  const bool is_archive = start.starts_with("PK");
  require(!is_archive || lists("PK\x05\x06"), "the model file is cut off. Export or copy it again.");
  if (lists("archive_format") || lists("serialized_exported_program")) return ModelFormat::kExportedProgram;
  if (is_archive && lists("/constants.pkl")) return ModelFormat::kTorchScript;
  require(!is_archive && !start.starts_with('\x80') && start.find("{\"") != 8,
          "this holds a state_dict or other saved weights, and not a TorchScript model. {}", kHowToExport);
  refuse("this is not a TorchScript or ONNX model. {}", kHowToExport);
}

ModelFormat format_of_file(const std::filesystem::path& path) {
  constexpr std::int64_t kDirectoryBytes = 1 << 23;
  const std::int64_t size = size_of_file(path);
  if (extension_of(path) == ".onnx") return ModelFormat::kOnnx;
  const std::string end = read_part(path, std::max<std::int64_t>(0, size - kDirectoryBytes), kDirectoryBytes);
  return concerning(path.string(), [&] { return format_of(read_part(path, 0, 16), end); });
}

std::string fingerprint_of_file(const std::filesystem::path& path) {
  constexpr std::int64_t kPiece = 1 << 22;
  std::uint64_t state = 0;
  for (std::int64_t at = 0; at < size_of_file(path); at += kPiece) {
    state = hash_bytes(read_part(path, at, kPiece), state);
  }
  return hex(state);
}

}  // namespace incompat::detail

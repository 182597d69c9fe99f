#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

/// Telling model files apart, and from each other.
namespace incompat::detail {

enum class ModelFormat : std::uint8_t { kTorchScript, kExportedProgram, kOnnx };

inline constexpr std::string_view kHowToExport =
    "Export the model in Python with  torch.jit.trace(model.eval(), example).save(\"model.pt\")  or  "
    "incompat.export(model, \"model.pt\", example)  or run  python -m incompat export NAME model.pt";

/// From a file's first bytes and its last, where a zip archive lists its members. Refuses all that is no model.
[[nodiscard]] ModelFormat format_of(std::string_view start, std::string_view end);
[[nodiscard]] ModelFormat format_of_file(const std::filesystem::path& path);

/// A hash of a file of any size.
[[nodiscard]] std::string fingerprint_of_file(const std::filesystem::path& path);

}  // namespace incompat::detail

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

/// A model file's format and fingerprint.
namespace incompat::detail {

enum class ModelFormat : std::uint8_t { kTorchScript, kExportedProgram, kOnnx };

inline constexpr std::string_view kHowToExport =
    "Export the model in Python with  torch.jit.trace(model.eval(), example).save(\"model.pt\")  or  "
    "incompat.export(model, \"model.pt\", example)  or run  python -m incompat export NAME model.pt";

/// Reads the format from a file's first bytes, and from a zip archive's list of members. Refuses any other file.
[[nodiscard]] ModelFormat format_of(std::string_view start, std::string_view end);
[[nodiscard]] ModelFormat format_of_file(const std::filesystem::path& path);

/// A hash of a file of any size.
[[nodiscard]] std::string fingerprint_of_file(const std::filesystem::path& path);

}  // namespace incompat::detail

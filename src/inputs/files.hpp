/// Which files the user's paths stand for, and what each is called.
#pragma once

#include "incompat/inputs/input.hpp"

namespace incompat::detail {

struct InputFile {
  std::filesystem::path path;
  std::string name;
};

/// Expands folders, and .txt lists in this encoding. Files that would share a name are named by their paths, and a file
/// that is given twice counts once.
[[nodiscard]] std::vector<InputFile> files_in(const std::vector<std::filesystem::path>& paths,
                                              const std::string& encoding);

/// Whether the extension is that of an array, or of an image of any kind. One that cannot be read is a failed input.
[[nodiscard]] bool is_input_file(const std::filesystem::path& path);

/// The files in a folder and those below it that could be inputs, in the order of their names as text.
[[nodiscard]] std::vector<InputFile> files_in_folder(const std::filesystem::path& folder);

}  // namespace incompat::detail

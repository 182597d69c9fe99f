/// Which files the user's paths stand for, and what each is called.
#pragma once

#include "incompat/inputs/input.hpp"

namespace incompat::detail {

struct InputFile {
  std::filesystem::path path;
  std::string name;
  std::string warning{};  ///< about the folder that the file was found in
};

/// Expands folders, and .txt lists in this encoding. Files that would share a name are named by their paths, and a file
/// that is given twice counts once.
[[nodiscard]] std::vector<InputFile> files_in(const std::vector<std::filesystem::path>& paths,
                                              const std::string& encoding);

/// Says how a list without names is paired with inputs from separate files. It is a warning if their order is not that
/// of the numbers in their names.
[[nodiscard]] std::optional<Notice> pairing_notice(const std::string& list, const std::vector<InputSource>& inputs,
                                                   std::string_view remedy);

}  // namespace incompat::detail

#pragma once

#include "incompat/io/array.hpp"
#include "io/image.hpp"

namespace incompat::detail {

/// Reads the one array in a .npy or .npz file, or the numbers of a table whose text has this encoding.
[[nodiscard]] Array read_array(const std::filesystem::path& path, const std::string& encoding = {});

[[nodiscard]] bool is_table_file(const std::filesystem::path& path);

}  // namespace incompat::detail

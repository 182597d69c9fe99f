#pragma once

#include "incompat/io/array.hpp"

namespace incompat::detail {

/// The one array in a .npy or .npz file, or a table's numbers.
[[nodiscard]] Array read_array(const std::filesystem::path& path);

[[nodiscard]] bool is_image_file(const std::filesystem::path& path);
[[nodiscard]] bool is_table_file(const std::filesystem::path& path);

}  // namespace incompat::detail

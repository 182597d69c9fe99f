#pragma once

#include <string>
#include <string_view>

#include "incompat/io/array.hpp"

namespace incompat::detail {

/// The product of a shape, saturated so that it cannot overflow.
[[nodiscard]] std::int64_t count_of(const Shape& shape);

/// The longest header that parse_npy_header may need.
inline constexpr std::int64_t kNpyHeaderBytes = 65548;

struct NpyHeader {
  Shape shape;
  char kind = 'f';  ///< NumPy's letter: f, i, u or b
  int item_size = 8;
  bool swapped = false;
  bool fortran_order = false;
  std::int64_t data_offset = 0;

  [[nodiscard]] bool holds_bytes() const { return kind == 'u' && item_size == 1; }
};

/// Reads the header from the first bytes of a file, and checks it against the file's whole size.
[[nodiscard]] NpyHeader parse_npy_header(std::string_view start, std::int64_t total_size);
void require_within_array_limit(const Shape& shape);

[[nodiscard]] Array decode_npy(std::string_view bytes);

enum class Storage : std::uint8_t { kFloat64, kByte };
[[nodiscard]] std::string encode_npy(const Array& array, Storage storage = Storage::kFloat64);

[[nodiscard]] NpyHeader read_npy_header(const std::filesystem::path& path);

/// One item along the first axis, without reading the others.
[[nodiscard]] Array read_npy_item(const std::filesystem::path& path, Index item);

[[nodiscard]] Array item_of(const Array& stack, Index item);

}  // namespace incompat::detail

#include "io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "io/file.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {
namespace {

static_assert(std::endian::native == std::endian::little, "The file readers assume a little-endian machine.");

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kDamagedHeader = "the .npy header is damaged. Save the array again with numpy.save.";

/// Returns the text after "'key':" in the header's dictionary.
std::string_view value_after(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  require(colon != std::string_view::npos, kDamagedHeader);
  return trim(header.substr(colon + 1));
}

void parse_type(std::string_view text, NpyHeader& header) {
  require(!text.starts_with('['), "this is a structured array. Save its numbers as a plain array.");
  const std::size_t end = text.find_first_of("'\"", 1);
  require(end != std::string_view::npos && end >= 3, kDamagedHeader);
  const std::string_view type = text.substr(1, end - 1);
  header.swapped = type[0] == '>';
  header.kind = type[1];
  require(header.kind != 'O',
          "this is an object array, which holds pickled Python objects. Save it as numbers: array.astype(float).");
  const std::int64_t size = parse_integer(type.substr(2)).value_or(0);
  const bool whole = (header.kind == 'i' || header.kind == 'u') && (size == 1 || size == 2 || size == 4 || size == 8);
  const bool real = header.kind == 'f' && (size == 2 || size == 4 || size == 8);
  require(whole || real || (header.kind == 'b' && size == 1),
          "the array has type '{}'. Save it as float16, float32, float64, integers or booleans.", printable(type));
  header.item_size = static_cast<int>(size);
}

Shape parse_shape(std::string_view text) {
  const std::size_t end = text.find(')');
  require(text.starts_with('(') && end != std::string_view::npos, kDamagedHeader);
  Shape shape;
  for (const auto& piece : split(text.substr(1, end - 1), ',')) {
    std::string_view digits = trim(piece);
    if (digits.empty()) continue;
    if (digits.ends_with('L')) digits.remove_suffix(1);  // as Python 2 wrote it
    const std::int64_t size = parse_integer(digits).value_or(-1);
    require(size >= 0 && shape.size() < 32, kDamagedHeader);
    shape.push_back(size);
  }
  return shape;
}

template <class Stored>
void convert(const char* data, bool swapped, Vector& values) {
  if (std::is_same_v<Stored, double> && !swapped && values.size() > 0) {
    std::memcpy(values.data(), data, values.size() * sizeof(double));
    return;
  }
  for (Index i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), data + i * static_cast<Index>(sizeof(Stored)), sizeof(Stored));
    if (swapped) std::ranges::reverse(bytes);
    values[i] = static_cast<double>(std::bit_cast<Stored>(bytes));
  }
}

template <class Signed>
void convert_integers(const char* data, const NpyHeader& header, Vector& values) {
  if (header.kind == 'i') {
    convert<Signed>(data, header.swapped, values);
  } else {
    convert<std::make_unsigned_t<Signed>>(data, header.swapped, values);
  }
}

Vector to_row_major(const Vector& values, const Shape& shape) {
  Shape stride(shape.size(), 1);
  Shape position(shape.size(), 0);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) stride[axis - 1] = stride[axis] * shape[axis];
  Vector result(values.size());
  Index target = 0;
  for (const double value : values) {
    result[target] = value;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      target += stride[axis];
      if (++position[axis] < shape[axis]) break;
      target -= stride[axis] * shape[axis];
      position[axis] = 0;
    }
  }
  return result;
}

Array decode_values(const NpyHeader& header, const char* data) {
  Array array{.shape = header.shape, .values = Vector(count_of(header.shape))};
  Vector& values = array.values;
  if (header.kind == 'f' && header.item_size == 8) {
    convert<double>(data, header.swapped, values);
  } else if (header.kind == 'f' && header.item_size == 4) {
    convert<float>(data, header.swapped, values);
    array.rounding = kFloat32;
  } else if (header.item_size == 8) {
    convert_integers<std::int64_t>(data, header, values);
  } else if (header.item_size == 4) {
    convert_integers<std::int32_t>(data, header, values);
  } else if (header.item_size == 2) {
    convert_integers<std::int16_t>(data, header, values);
  } else {
    convert_integers<std::int8_t>(data, header, values);
  }
  if (header.kind == 'f' && header.item_size == 2) {
    // The values so far are the bits of float16 numbers.
    for (double& value : values)
      value = static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(value)));
    array.rounding = 0x1p-10;
  }
  if (header.fortran_order && header.shape.size() > 1 && values.size() > 0) values = to_row_major(values, header.shape);
  return array;
}

Array read_values(const std::filesystem::path& path, const NpyHeader& header) {
  concerning(path.string(), [&] { require_within_array_limit(header.shape); });
  const std::int64_t size = count_of(header.shape) * header.item_size;
  const std::string data = read_part(path, header.data_offset, size);
  require(std::ssize(data) == size, "{} changed while it was read. Run again.", path.string());
  return decode_values(header, data.data());
}

}  // namespace

std::int64_t count_of(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count = std::min(count * static_cast<double>(size), 0x1p56);
  return static_cast<std::int64_t>(count);
}

void require_within_array_limit(const Shape& shape) {
  require(count_of(shape) <= limits::kArrayElements, "shape {} is past the limit of {} elements. Split the array.",
          shape_text(shape), limits::kArrayElements);
}

NpyHeader parse_npy_header(std::string_view start, std::int64_t total_size) {
  require(!start.starts_with("PK"), "this is a zip archive, not a .npy file. Save one array with numpy.save.");
  require(start.size() >= 12 && start.starts_with(kMagic),
          "this is not a .npy file, or it is cut off. Save the array with numpy.save.");
  require(start[6] >= 1 && start[6] <= 3, kDamagedHeader);
  const std::size_t length_bytes = start[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  require(8 + length_bytes + length <= start.size(), "the file is cut off in its header. Save or copy it again.");
  const std::string_view text = start.substr(8 + length_bytes, length);

  NpyHeader header;
  parse_type(value_after(text, "descr"), header);
  header.shape = parse_shape(value_after(text, "shape"));
  header.fortran_order = value_after(text, "fortran_order").starts_with("True");
  header.data_offset = static_cast<std::int64_t>(8 + length_bytes + length);
  const std::int64_t needed = count_of(header.shape) * header.item_size;
  require(needed <= total_size - header.data_offset,
          "the file is cut off: shape {} needs {} bytes, and it holds {}. Save or copy it again.",
          shape_text(header.shape), needed, total_size - header.data_offset);
  return header;
}

Array decode_npy(std::string_view bytes) {
  const NpyHeader header = parse_npy_header(bytes, std::ssize(bytes));
  require_within_array_limit(header.shape);
  return decode_values(header, bytes.data() + header.data_offset);
}

std::string encode_npy(const Array& array, Storage storage) {
  require(count_of(array.shape) == array.values.size(), "an array of shape {} cannot hold {} values.",
          shape_text(array.shape), array.values.size());
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}",
                                 storage == Storage::kByte ? "|u1" : "<f8", shape_text(array.shape));
  text.append(63 - (10 + text.size()) % 64, ' ') += '\n';
  const auto length = static_cast<std::uint16_t>(text.size());
  std::string bytes = fmt::format("{}\x01{}{}{}", kMagic, '\0', bytes_of(&length, 1), text);
  if (storage == Storage::kFloat64) return bytes.append(bytes_of(array.values.data(), array.values.size()));
  for (const double value : array.values) bytes += static_cast<char>(static_cast<std::uint8_t>(value));
  return bytes;
}

NpyHeader read_npy_header(const std::filesystem::path& path) {
  const std::string start = read_part(path, 0, kNpyHeaderBytes);
  return concerning(path.string(), [&] { return parse_npy_header(start, size_of_file(path)); });
}

Array item_of(const Array& stack, Index item) {
  const Shape shape(stack.shape.begin() + 1, stack.shape.end());
  return {shape, stack.values.segment(item * count_of(shape), count_of(shape)), stack.rounding};
}

Array read_npy_item(const std::filesystem::path& path, Index item) {
  NpyHeader header = read_npy_header(path);
  require(!header.shape.empty() && item < header.shape[0], "{} has no item {}.", path.string(), item);
  if (header.fortran_order) return item_of(read_values(path, header), item);
  header.shape.erase(header.shape.begin());
  header.data_offset += item * count_of(header.shape) * header.item_size;
  return read_values(path, header);
}

}  // namespace detail

Array Array::of(const Vector& vector) { return {.shape = {vector.size()}, .values = vector}; }

Array Array::of_matrix(const Rows& matrix) {
  return {.shape = {matrix.rows(), matrix.cols()}, .values = Eigen::Map<const Vector>(matrix.data(), matrix.size())};
}

Array Array::of_number(double number) { return {.shape = {}, .values = Vector::Constant(1, number)}; }

Eigen::Map<const Rows> Array::matrix() const {
  const Index columns = shape.empty() ? 1 : shape.back();
  return {values.data(), columns == 0 ? 0 : values.size() / columns, columns};
}

Array read_npy(const std::filesystem::path& path) { return detail::read_values(path, detail::read_npy_header(path)); }

void write_npy(const std::filesystem::path& path, const Array& array) {
  detail::write_file(path, detail::encode_npy(array));
}

}  // namespace incompat

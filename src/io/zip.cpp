#include "io/zip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "io/npy.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

constexpr std::string_view kDamaged = "the archive is cut off or damaged. Save or copy it again.";
constexpr std::uint64_t kInZip64Field = 0xFFFFFFFF;
constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;

std::uint64_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void put(std::string& bytes, std::uint64_t number, std::size_t width) {
  bytes += bytes_of(&number, 1).substr(0, width);
}

}  // namespace

ZipReader::ZipReader(std::string_view bytes) : bytes_(bytes) {
  require(bytes.starts_with("PK"), "this is not a .npz archive. Save it with numpy.savez.");
  const std::size_t end = bytes.rfind("PK\x05\x06");
  require(end != std::string_view::npos && end + 22 <= bytes.size(), kDamaged);
  std::uint64_t count = number_at(end + 10, 2);
  std::uint64_t at = number_at(end + 16, 4);
  if (end >= 20 && bytes_at(end - 20, 4) == "PK\x06\x07") {
    const std::uint64_t record = number_at(end - 12, 8);
    count = number_at(record + 32, 8);
    at = number_at(record + 48, 8);
  }
  for (std::uint64_t i = 0; i < count; ++i) at = read_entry(at);
}

std::uint64_t ZipReader::read_entry(std::uint64_t at) {
  require(bytes_at(at, 4) == "PK\x01\x02", kDamaged);
  Member member{.method = number_at(at + 10, 2),
                .checksum = number_at(at + 16, 4),
                .packed_size = number_at(at + 20, 4),
                .size = number_at(at + 24, 4),
                .offset = number_at(at + 42, 4)};
  const std::string_view name = bytes_at(at + 46, number_at(at + 28, 2));
  const std::uint64_t extras_end = at + 46 + name.size() + number_at(at + 30, 2);
  for (std::uint64_t extra = at + 46 + name.size(); extra + 4 <= extras_end; extra += 4 + number_at(extra + 2, 2)) {
    if (number_at(extra, 2) != 1) continue;
    std::uint64_t field = extra + 4;
    for (std::uint64_t* value : {&member.size, &member.packed_size, &member.offset}) {
      if (*value != kInZip64Field) continue;
      *value = number_at(field, 8);
      field += 8;
    }
  }
  members_[std::string(name)] = member;
  return extras_end + number_at(at + 32, 2);
}

std::string_view ZipReader::bytes_at(std::uint64_t offset, std::uint64_t size) const {
  require(offset <= bytes_.size() && size <= bytes_.size() - offset, kDamaged);
  return bytes_.substr(offset, size);
}

std::uint64_t ZipReader::number_at(std::uint64_t offset, std::size_t width) const {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes_at(offset, width).data(), width);
  return number;
}

std::string_view ZipReader::unpack(const Member& member, std::uint64_t size, std::string& bytes) const {
  require(bytes_at(member.offset, 4) == "PK\x03\x04", kDamaged);
  const std::uint64_t start = member.offset + 30 + number_at(member.offset + 26, 2) + number_at(member.offset + 28, 2);
  const std::string_view packed = bytes_at(start, member.packed_size);
  if (member.method == kStored) {
    require(member.size == packed.size(), kDamaged);
    return packed.substr(0, size);
  }
  require(member.method == kDeflated, "the archive uses an unknown compression. Save it with numpy.savez_compressed.");
  require(member.size / limits::kDeflateRatio <= packed.size(), kDamaged);

  // The buffer grows with what really arrives, not with what the header claims.
  constexpr std::uint64_t kStep = 1U << 22U;
  bytes.clear();
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  int status = inflateInit2(&stream, -MAX_WBITS);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  while (status == Z_OK && stream.total_out < size) {
    bytes.resize(std::min(size, stream.total_out + kStep));
    stream.next_out = reinterpret_cast<Bytef*>(&bytes[stream.total_out]);
    stream.avail_out = static_cast<uInt>(bytes.size() - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  require(stream.total_out == size, kDamaged);
  return bytes;
}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> result;
  result.reserve(members_.size());
  for (const auto& member : members_) result.push_back(member.first);
  return result;
}

std::vector<std::string> ZipReader::array_names() const {
  std::vector<std::string> result;
  for (const auto& name : names()) {
    if (name.ends_with(".npy")) result.push_back(name.substr(0, name.size() - 4));
  }
  return result;
}

Array ZipReader::array(const std::string& name) const {
  return concerning(name, [&] {
    const auto found = members_.find(name + ".npy");
    require(found != members_.end(), "the archive has no such array.");
    const Member& member = found->second;
    require(member.size < std::uint64_t{1} << 62U, kDamaged);
    std::string buffer;
    const std::string_view start = unpack(member, std::min<std::uint64_t>(member.size, kNpyHeaderBytes), buffer);
    const NpyHeader header = parse_npy_header(start, static_cast<std::int64_t>(member.size));
    require_within_array_limit(header.shape);
    require(std::cmp_equal(member.size, header.data_offset + count_of(header.shape) * header.item_size), kDamaged);
    const std::string_view bytes = unpack(member, member.size, buffer);
    require(checksum_of(bytes) == member.checksum, kDamaged);
    return decode_npy(bytes);
  });
}

std::string encode_zip(const std::map<std::string, std::string>& members) {
  std::string bytes;
  std::string directory;
  for (const auto& [name, content] : members) {
    require(std::cmp_less(bytes.size() + content.size(), limits::kFileBytes),
            "the archive would be past the limit of {} bytes. Use fewer draws or features.", limits::kFileBytes);
    std::string fields;
    put(fields, 20, 2);    // the version needed
    put(fields, 0, 6);     // flags, method, time
    put(fields, 0x21, 2);  // 1 January 1980, so that equal content gives equal files
    put(fields, checksum_of(content), 4);
    put(fields, content.size(), 4);
    put(fields, content.size(), 4);
    put(fields, name.size(), 4);  // and no extra field
    directory.append("PK\x01\x02");
    put(directory, 20, 2);
    directory.append(fields).append(10, '\0');
    put(directory, bytes.size(), 4);
    directory.append(name);
    bytes.append("PK\x03\x04").append(fields).append(name).append(content);
  }
  const std::size_t start = bytes.size();
  bytes.append(directory).append("PK\x05\x06").append(4, '\0');
  put(bytes, members.size(), 2);
  put(bytes, members.size(), 2);
  put(bytes, directory.size(), 4);
  put(bytes, start, 6);  // and no comment
  return bytes;
}

}  // namespace incompat::detail

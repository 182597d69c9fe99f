#include "io/zip.hpp"

#include <zip.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "io/npy.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

constexpr std::string_view kDamaged = "the archive is cut off or damaged. Save or copy it again.";

using ZipHandle = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using ZipSource = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;

ZipSource zip_source_of(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), /*freep=*/0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

/// Returns null if the source holds no archive.
ZipHandle open_zip(const ZipSource& source, int flags) {
  ZipHandle zip(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (zip) zip_source_keep(source.get());  // the archive has taken over one reference, and `source` keeps its own
  return zip;
}

/// Reads on until `bytes` has this size. The buffer grows with what arrives, since a damaged size may be far too large.
void read_member(zip_file_t* member, std::size_t size, std::string& bytes) {
  constexpr std::size_t kStep = 1U << 22U;
  while (bytes.size() < size) {
    const std::size_t start = bytes.size();
    const std::size_t count = std::min(size - start, kStep);
    bytes.resize(start + count);
    require(std::cmp_equal(zip_fread(member, &bytes[start], count), count), kDamaged);
  }
}

}  // namespace

struct ZipReader::Archive {
  ZipHandle zip{nullptr, zip_discard};
  std::map<std::string, zip_uint64_t> positions;  ///< of the arrays, by name
  std::mutex mutex;                               ///< libzip lets one thread at a time use an archive
};

ZipReader::ZipReader(std::string_view bytes) : archive_(std::make_shared<Archive>()) {
  require(bytes.starts_with("PK"), "this is not a .npz archive. Save it with numpy.savez.");
  archive_->zip = open_zip(zip_source_of(bytes), ZIP_RDONLY);
  require(archive_->zip != nullptr, kDamaged);
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_->zip.get(), 0); ++i) {
    const char* member = zip_get_name(archive_->zip.get(), i, ZIP_FL_ENC_RAW);
    require(member != nullptr, kDamaged);
    const std::string name = member;
    if (name.ends_with(".npy")) archive_->positions[name.substr(0, name.size() - 4)] = i;
  }
}

std::vector<std::string> ZipReader::array_names() const {
  std::vector<std::string> names;
  names.reserve(archive_->positions.size());
  for (const auto& [name, position] : archive_->positions) names.push_back(name);
  return names;
}

Array ZipReader::array(const std::string& name) const {
  const std::string bytes = npy(name);
  return concerning(name, [&] { return decode_npy(bytes); });
}

std::string ZipReader::npy(const std::string& name) const {
  return concerning(name, [&] {
    require(archive_->positions.contains(name), "the archive has no such array.");
    const zip_uint64_t position = archive_->positions.at(name);
    const std::scoped_lock lock(archive_->mutex);
    zip_t* zip = archive_->zip.get();
    zip_stat_t entry;
    require(zip_stat_index(zip, position, 0, &entry) == 0 && entry.size < zip_uint64_t{1} << 62U, kDamaged);
    require(zip_compression_method_supported(entry.comp_method, /*compress=*/0) != 0,
            "the archive uses an unknown compression. Save it with numpy.savez_compressed.");
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(zip, position, 0), zip_fclose);
    require(member != nullptr, kDamaged);

    std::string bytes;
    read_member(member.get(), std::min<std::size_t>(entry.size, kNpyHeaderBytes), bytes);
    const NpyHeader header = parse_npy_header(bytes, static_cast<std::int64_t>(entry.size));
    require_within_array_limit(header.shape);
    require(std::cmp_equal(entry.size, header.data_offset + count_of(header.shape) * header.item_size), kDamaged);
    read_member(member.get(), entry.size, bytes);
    char past_the_end = 0;  // libzip compares the checksum only when a read meets the end
    require(zip_fread(member.get(), &past_the_end, 1) == 0, kDamaged);
    return bytes;
  });
}

std::string encode_zip(const std::map<std::string, std::string>& members) {
  constexpr zip_uint16_t kFirstOfJanuary1980 = 0x21;  // a fixed date, so that equal content gives equal files
  const ZipSource buffer = zip_source_of({});
  ZipHandle zip = open_zip(buffer, ZIP_TRUNCATE);
  const auto check = [](bool succeeded) {
    if (!succeeded) throw std::runtime_error("libzip could not make an archive in memory.");
  };
  check(zip != nullptr);
  std::int64_t total = 0;
  for (const auto& [name, content] : members) {
    total += std::ssize(content);
    require(total < limits::kFileBytes, "the archive would be past the limit of {} bytes. Use fewer draws or features.",
            limits::kFileBytes);
    const ZipSource source = zip_source_of(content);
    const zip_int64_t position = zip_file_add(zip.get(), name.c_str(), source.get(), ZIP_FL_ENC_UTF_8);
    check(position >= 0);
    zip_source_keep(source.get());
    check(zip_set_file_compression(zip.get(), position, ZIP_CM_STORE, 0) == 0);
    check(zip_file_set_dostime(zip.get(), position, 0, kFirstOfJanuary1980, 0) == 0);
  }
  check(zip_close(zip.get()) == 0);
  std::ignore = zip.release();  // closing has freed it

  zip_stat_t written;
  check(zip_source_stat(buffer.get(), &written) == 0 && zip_source_open(buffer.get()) == 0);
  std::string bytes(written.size, '\0');
  check(std::cmp_equal(zip_source_read(buffer.get(), bytes.data(), bytes.size()), bytes.size()));
  return bytes;
}

}  // namespace incompat::detail

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "incompat/io/array.hpp"

namespace incompat::detail {

/// A zip archive in memory, which must outlive this. Members are unpacked only when asked for.
class ZipReader {
 public:
  explicit ZipReader(std::string_view bytes);

  [[nodiscard]] std::vector<std::string> names() const;

  /// The member NAME.npy. Its header is checked against the limits before the rest is unpacked.
  [[nodiscard]] Array array(const std::string& name) const;

  /// The names of the .npy members, without the extension.
  [[nodiscard]] std::vector<std::string> array_names() const;

 private:
  struct Member {
    std::uint64_t method = 0;
    std::uint64_t checksum = 0;
    std::uint64_t packed_size = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
  };

  [[nodiscard]] std::uint64_t number_at(std::uint64_t offset, std::size_t width) const;
  [[nodiscard]] std::string_view bytes_at(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] std::uint64_t read_entry(std::uint64_t at);
  /// Its first bytes. They lie in the archive if it stores them plainly, and else in the buffer `bytes`.
  [[nodiscard]] std::string_view unpack(const Member& member, std::uint64_t size, std::string& bytes) const;

  std::string_view bytes_;
  std::map<std::string, Member> members_;
};

/// An archive of the members, by name, without compression.
[[nodiscard]] std::string encode_zip(const std::map<std::string, std::string>& members);

}  // namespace incompat::detail

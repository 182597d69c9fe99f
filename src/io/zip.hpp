/// NumPy's .npz files, which are zip archives of .npy files. libzip reads and writes the archive.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "incompat/io/array.hpp"

namespace incompat::detail {

/// Reads an archive whose bytes are in memory. They must outlive the reader and its copies. Threads may share one.
class ZipReader {
 public:
  explicit ZipReader(std::string_view bytes);

  /// Unpacks the member NAME.npy. Its header is checked against the limits before the rest is unpacked.
  [[nodiscard]] Array array(const std::string& name) const;

  /// The member NAME.npy, as the bytes of a file.
  [[nodiscard]] std::string npy(const std::string& name) const;

  /// The sorted names of the .npy members, without the extension.
  [[nodiscard]] std::vector<std::string> array_names() const;

 private:
  struct Archive;
  std::shared_ptr<Archive> archive_;
};

/// Returns an uncompressed archive of the members, by name. Equal members give equal bytes.
[[nodiscard]] std::string encode_zip(const std::map<std::string, std::string>& members);

}  // namespace incompat::detail

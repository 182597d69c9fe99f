#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace incompat::detail {

/// Bytes by relative path.
using Files = std::map<std::string, std::string>;

/// A run's files, in a folder or, without one, in memory.
class Store {
 public:
  explicit Store(std::filesystem::path folder = {});

  [[nodiscard]] bool in_memory() const { return folder_.empty(); }

  /// The folder as the user wrote it, for messages.
  [[nodiscard]] std::string name() const { return folder_.string(); }

  /// Where a file lies. A record may come from someone else's folder, so a path that leads out of it is refused.
  [[nodiscard]] std::filesystem::path place_of(const std::string& path) const;

  [[nodiscard]] bool is_same_folder(const Store& other) const;

  /// Whether anything at all has this path.
  [[nodiscard]] bool has(const std::string& path) const;

  /// A file's bytes and its size. Both are empty if the path is not a file.
  [[nodiscard]] std::optional<std::string> find(const std::string& path) const;
  [[nodiscard]] std::optional<std::size_t> size_of(const std::string& path) const;

  /// The paths of the files directly within a subfolder.
  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder) const;

  /// Writes a file and flushes it to the disk, since no stored hash would show its damage after a power cut.
  void put(const std::string& path, std::string bytes);

  /// Writes all the files to temporary names, and then renames them. `last` is renamed last.
  void put_together(Files files, const std::string& last, std::string its_bytes);

  /// Removes a file, and its folder if that is then empty.
  void remove(const std::string& path);

 private:
  std::filesystem::path folder_;
  std::filesystem::path absolute_;  ///< so that a report still finds its files after the program changes directory
  Files memory_;
};

}  // namespace incompat::detail

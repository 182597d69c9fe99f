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

  /// As the user wrote it, for messages.
  [[nodiscard]] std::string name() const { return folder_.string(); }

  /// Where a file lies. A record may come from someone else's folder, so a path that leads out of it is refused.
  [[nodiscard]] std::filesystem::path place_of(const std::string& path) const;

  [[nodiscard]] bool is_same_folder(const Store& other) const;

  /// Whether anything at all has this path.
  [[nodiscard]] bool has(const std::string& path) const;

  /// Empty unless it is a file.
  [[nodiscard]] std::optional<std::string> find(const std::string& path) const;
  [[nodiscard]] std::optional<std::size_t> size_of(const std::string& path) const;

  /// The paths of the files directly within a subfolder.
  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder) const;

  /// Waits for the disk, for a file that nothing else could vouch for after a power cut.
  void put(const std::string& path, std::string bytes);

  /// Writes them all before any replaces an older file, and puts `last` in place last.
  void put_together(Files files, const std::string& last, std::string its_bytes);

  /// Also removes its folder, if that is now empty.
  void remove(const std::string& path);

 private:
  std::filesystem::path folder_;
  std::filesystem::path absolute_;  ///< so that a report still finds its files after the program changes directory
  Files memory_;
};

}  // namespace incompat::detail

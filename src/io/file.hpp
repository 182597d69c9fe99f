#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/limits.hpp"

namespace incompat::detail {

/// The size of a regular file; refuses a missing one and a folder.
[[nodiscard]] std::int64_t size_of_file(const std::filesystem::path& path);

/// Reads up to `count` bytes from `offset` on.
[[nodiscard]] std::string read_part(const std::filesystem::path& path, std::int64_t offset, std::int64_t count);

[[nodiscard]] std::string read_file(const std::filesystem::path& path, std::int64_t limit = limits::kFileBytes);

/// A file that replaces `path` in one step when it is committed, so that a reader, or a run after a crash, sees the old
/// bytes or the new. Makes its folder. Throws std::system_error, since a full disk is not the caller's mistake.
class Draft {
 public:
  /// Waiting for the disk guards against a power cut too. It is skipped for files that are checked before reuse.
  enum class Flush : bool { kNo, kYes };

  explicit Draft(std::filesystem::path path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void append(std::string_view bytes);

  /// Ends the writing, so that a full disk shows before any of several drafts has replaced its file.
  void finish(Flush flush);
  void commit(Flush flush = Flush::kYes);

  /// Whether a file is named as our drafts are. One that a killed run left behind can be removed.
  [[nodiscard]] static bool is_draft(const std::filesystem::path& path);

 private:
  static constexpr std::string_view kPrefix = ".draft-";

  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path draft_;
  int file_ = -1;
};

void write_file(const std::filesystem::path& path, std::string_view bytes, Draft::Flush flush = Draft::Flush::kYes);

/// Appends to a file, and makes it and its folder if they are missing.
void append_to_file(const std::filesystem::path& path, std::string_view bytes);

/// Makes the folder and checks that it takes files, so that a long run does not fail at its end.
void prepare_folder(const std::filesystem::path& path);

/// The extension in lower case, with its dot.
[[nodiscard]] std::string extension_of(const std::filesystem::path& path);

/// A user's name as one path component. Different names give different components.
[[nodiscard]] std::string file_name_for(std::string_view name);

}  // namespace incompat::detail

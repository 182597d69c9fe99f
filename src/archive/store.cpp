#include "archive/store.hpp"

#include <unistd.h>

#include <algorithm>
#include <list>

#include "io/file.hpp"
#include "support/require.hpp"

namespace incompat::detail {

namespace fs = std::filesystem;

Store::Store(fs::path folder)
    : folder_(std::move(folder)), absolute_(folder_.empty() ? folder_ : fs::absolute(folder_)) {}

fs::path Store::place_of(const std::string& path) const {
  const fs::path relative(path);
  require(relative.is_relative() && std::ranges::find(relative, "..") == relative.end(),
          "'{}' is not a path inside the run folder.", path);
  return absolute_ / relative;
}

bool Store::is_same_folder(const Store& other) const {
  std::error_code ignored;
  return !in_memory() && !other.in_memory() && fs::equivalent(absolute_, other.absolute_, ignored);
}

bool Store::has(const std::string& path) const {
  std::error_code ignored;
  return in_memory() ? memory_.contains(path) : fs::exists(fs::symlink_status(place_of(path), ignored));
}

std::optional<std::size_t> Store::size_of(const std::string& path) const {
  if (in_memory()) return has(path) ? std::optional(memory_.at(path).size()) : std::nullopt;
  std::error_code error;
  const std::size_t size = fs::file_size(place_of(path), error);
  return error ? std::nullopt : std::optional(size);
}

std::optional<std::string> Store::find(const std::string& path) const {
  if (!size_of(path)) return std::nullopt;
  return in_memory() ? memory_.at(path) : read_file(place_of(path));
}

std::vector<std::string> Store::list(const std::string& subfolder) const {
  std::vector<std::string> paths;
  if (in_memory()) return paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(place_of(subfolder), ignored)) {
    if (entry.is_regular_file(ignored)) paths.push_back(subfolder + "/" + entry.path().filename().string());
  }
  return paths;
}

void Store::put(const std::string& path, std::string bytes) {
  if (in_memory()) {
    memory_[path] = std::move(bytes);
  } else {
    write_file(place_of(path), bytes);
  }
}

void Store::put_together(Files files, const std::string& last, std::string its_bytes) {
  if (in_memory()) {
    for (auto& [path, bytes] : files) memory_[path] = std::move(bytes);
    memory_[last] = std::move(its_bytes);
    return;
  }
  std::list<Draft> drafts;
  const auto draft = [&](const std::string& path, const std::string& bytes) {
    drafts.emplace_back(place_of(path)).append(bytes);
    drafts.back().finish(Draft::Flush::kNo);  // their hashes show a file that a power cut has damaged
  };
  for (const auto& [path, bytes] : files) draft(path, bytes);
  draft(last, its_bytes);
  for (Draft& finished : drafts) finished.commit();
}

void Store::remove(const std::string& path) {
  if (in_memory()) {
    memory_.erase(path);
    return;
  }
  ::unlink(place_of(path).c_str());
  if (fs::path(path).has_parent_path()) ::rmdir(place_of(path).parent_path().c_str());
}

}  // namespace incompat::detail

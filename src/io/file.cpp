#include "io/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>

#include "support/hash.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

namespace fs = std::filesystem;

std::int64_t size_of_file(const fs::path& path) {
  std::error_code error;
  const auto status = fs::status(path, error);
  if (!fs::exists(status)) refuse(Fault::kOutOfReach, "{} does not exist. Check the path.", path.string());
  require(fs::is_regular_file(status), "{} is not a regular file. Give the path of a file.", path.string());
  return static_cast<std::int64_t>(fs::file_size(path));
}

std::string read_part(const fs::path& path, std::int64_t offset, std::int64_t count) {
  count = std::clamp<std::int64_t>(size_of_file(path) - offset, 0, count);
  std::string bytes(static_cast<std::size_t>(count), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(offset).read(bytes.data(), count);
  if (!file.good()) refuse(Fault::kOutOfReach, "{} cannot be read. Check its permissions.", path.string());
  return bytes;
}

std::string read_file(const fs::path& path, std::int64_t limit) {
  const std::int64_t size = size_of_file(path);
  require(size <= limit, "{} has {} bytes, past the limit of {} for its kind. Use a smaller file.", path.string(), size,
          limit);
  return read_part(path, 0, size);
}

Draft::Draft(fs::path path) : path_(std::move(path)) {
  // Workers on other machines may share the folder, and a process number with it.
  static const unsigned process = std::random_device()();
  static std::atomic<int> counter{0};
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  draft_ = path_.parent_path() / fmt::format("{}{:x}-{}-{}", kPrefix, process, ::getpid(), counter++);
  file_ = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  check(file_ >= 0);
}

Draft::~Draft() {
  if (file_ >= 0) ::close(file_);
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void Draft::check(bool succeeded) const {
  const int error = errno;
  if (!succeeded) throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
}

void Draft::append(std::string_view bytes) {  // NOLINT(readability-make-member-function-const): it changes the file
  while (!bytes.empty()) {
    const auto written = ::write(file_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(0, written)));
  }
}

void Draft::finish(Flush flush) {
  check(flush == Flush::kNo || ::fsync(file_) == 0 || errno == EINVAL);
  check(::close(std::exchange(file_, -1)) == 0);
}

bool Draft::is_draft(const fs::path& path) {
  const std::string name = path.filename().string();
  if (!name.starts_with(kPrefix)) return false;
  const std::vector<std::string> numbers = split(name.substr(kPrefix.size()), '-');
  return numbers.size() == 3 && std::ranges::all_of(numbers, [](const std::string& number) {
           return !number.empty() && number.find_first_not_of("0123456789abcdef") == std::string::npos;
         });
}

void Draft::commit(Flush flush) {
  if (file_ >= 0) finish(flush);
  check(::rename(draft_.c_str(), path_.c_str()) == 0);
  draft_.clear();
}

void write_file(const fs::path& path, std::string_view bytes, Draft::Flush flush) {
  Draft draft(path);
  draft.append(bytes);
  draft.commit(flush);
}

void append_to_file(const fs::path& path, std::string_view bytes) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream file(path, std::ios::binary | std::ios::app);
  if (!(file << bytes).flush()) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

void prepare_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  require(fs::is_directory(path, error) && ::access(path.c_str(), W_OK) == 0,
          "{} is not a folder that can be written to. Choose another.", path.string());
}

std::string extension_of(const fs::path& path) { return lower(path.extension().string()); }

std::string file_name_for(std::string_view name) {
  constexpr std::size_t kLongest = 160;
  std::string result;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool hides = result.empty() && letter == '.';
    if (byte < 0x20 || letter == '/' || letter == '\\' || letter == '%' || hides) {
      result += fmt::format("%{:02X}", byte);
    } else {
      result += letter;
    }
  }
  if (!result.empty() && result.size() <= kLongest) return result;
  std::size_t cut = std::min(result.size(), kLongest);
  while (cut > 0 && (static_cast<unsigned char>(result[cut]) & 0xC0U) == 0x80U) --cut;
  return fmt::format("{}%{:016x}", result.substr(0, cut), hash_bytes(name));
}

}  // namespace incompat::detail

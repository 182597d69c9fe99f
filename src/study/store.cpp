#include "study/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "io/file.hpp"
#include "support/require.hpp"

namespace incompat::detail {

namespace fs = std::filesystem;

namespace {

std::string record_path(const std::string& input) { return fmt::format("done/{}.json", file_name_for(input)); }

/// A record may come from someone else's folder, so its paths must not lead out of it.
fs::path inside(const fs::path& folder, const std::string& path) {
  const fs::path relative(path);
  require(relative.is_relative() && std::ranges::find(relative, "..") == relative.end(),
          "'{}' is not a path inside the run folder.", path);
  return folder / relative;
}

void remove_drafts(const fs::path& folder) {
  std::vector<fs::path> drafts;
  std::error_code ignored;
  for (const auto& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied, ignored)) {
    if (entry.path().filename().string().starts_with(Draft::kPrefix)) drafts.push_back(entry.path());
  }
  for (const fs::path& draft : drafts) fs::remove(draft, ignored);
}

std::string differences(const Json& old, const Json& now) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : now.at("fingerprint").items()) {
    if (old.at("fingerprint").value(key, Json()) != value) keys.push_back(key);
  }
  if (old.at("shard") != now.at("shard")) keys.emplace_back("shard");
  return fmt::format("{}", fmt::join(keys, ", "));
}

}  // namespace

std::string Store::get(const std::string& path) const {
  if (!folder_.empty()) return read_file(inside(folder_, path));
  const auto found = files_.find(path);
  require(found != files_.end(), "the report has no file '{}'.", path);
  return found->second;
}

void Store::put(const std::string& path, std::string bytes) {
  if (folder_.empty()) {
    files_[path] = std::move(bytes);
  } else {
    write_file(inside(folder_, path), bytes, path == "run.json" ? Draft::Flush::kYes : Draft::Flush::kNo);
  }
}

Json Store::parse(const std::string& path) const {
  const bool exists = folder_.empty() ? files_.contains(path) : fs::exists(folder_ / path);
  return exists ? Json::parse(get(path), nullptr, /*allow_exceptions=*/false) : Json();
}

Json Store::run() const {
  Json run = parse("run.json");
  if (run.is_null()) return run;
  const std::string path = (folder_ / "run.json").string();
  require(run.is_object() && run["format"].is_number(), "{} is damaged, or is not ours. Use another folder.", path);
  require(run["format"] <= kRunFormat, "{} has a newer format than this release reads, which is {}. Upgrade incompat.",
          path, kRunFormat);
  require(run["fingerprint"].is_object() && run["settings"].is_object() && run["inputs"].is_array() &&
              run["shard"].is_object(),
          "{} is damaged, or is not ours. Use another folder.", path);
  return run;
}

void Store::put_run(const Json& run) { put("run.json", text_of(run)); }

Json Store::record(const std::string& input) const {
  Json record = parse(record_path(input));
  if (!record.is_object() || record.value("name", Json()) != input) return {};
  for (const auto& [path, size] : record["files"].items()) {
    std::error_code error;
    if (!folder_.empty() && size != fs::file_size(inside(folder_, path), error)) return {};
  }
  return record;
}

void Store::put_entry(const std::string& input, const std::string& key, Entry entry) {
  remove(record_path(input));  // so that a crash cannot leave an old record with new files
  Json sizes = Json::object();
  for (auto& [path, bytes] : entry.files) {
    sizes[path] = bytes.size();
    put(path, std::move(bytes));
  }
  put(record_path(input), text_of({{"name", input}, {"key", key}, {"files", sizes}, {"entry", std::move(entry.json)}}));
}

void Store::put_failure(const std::string& input, const std::string& error) {
  put(record_path(input), text_of({{"name", input}, {"error", error}}));
}

void Store::copy_record(const std::string& input, const Store& from) {
  Json record = from.record(input);
  if (record.is_null()) return;
  remove(record_path(input));
  for (const auto& file : record["files"].items()) put(file.key(), from.get(file.key()));
  put(record_path(input), text_of(record));
}

void Store::remove(const std::string& path) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::remove(inside(folder_, path), ignored);
}

void Store::clear() {
  std::error_code ignored;
  std::vector<std::string> records;
  for (const auto& file : fs::directory_iterator(folder_ / "done", ignored)) {
    records.push_back("done/" + file.path().filename().string());
  }
  for (const std::string& path : records) {
    Json record = parse(path);
    if (!record.is_object() || !record.contains("name")) continue;
    remove(path);
    for (const auto& file : record["files"].items()) {
      remove(file.key());
      ::rmdir(inside(folder_, file.key()).parent_path().c_str());  // only if it is empty now
    }
  }
  for (const char* path : {"report.json", "report.html"}) remove(path);
}

FolderLock::FolderLock(const fs::path& folder) {
  prepare_folder(folder);
  file_ = ::open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file_ < 0) throw std::system_error(errno, std::generic_category(), "cannot write in " + folder.string());
  // Some cluster file systems have no locks. Each file is still replaced whole there.
  if (::flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  ::close(file_);
  refuse("another run is writing to {}. Wait for it, or choose another folder.", folder.string());
}

FolderLock::~FolderLock() { ::close(file_); }

void adopt_folder(Store& store, const Json& run, bool overwrite) {
  const Json old = store.run();
  if (!old.is_null()) {
    const std::string changed = differences(old, Json::parse(text_of(run)));
    // Nothing is lost with a run in which no input succeeded, or with an analysis of forms, which takes no time.
    const auto succeeded = [&](const Json& input) {
      return input.is_string() && store.record(input).contains("entry");
    };
    require(changed.empty() || overwrite || !old.at("settings").contains("model") ||
                std::none_of(old.at("inputs").begin(), old.at("inputs").end(), succeeded),
            "{} holds a run with other settings ({}). Choose another folder, or pass --overwrite to replace it.",
            store.folder().string(), changed);
    if (!changed.empty() || overwrite) store.clear();
    remove_drafts(store.folder());
  }
  store.put_run(run);
}

}  // namespace incompat::detail

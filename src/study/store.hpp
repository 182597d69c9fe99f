#pragma once

#include <filesystem>
#include <functional>

#include "study/case.hpp"

namespace incompat::detail {

inline constexpr int kReportFormat = 1;
inline constexpr int kRunFormat = 1;

/// A run's files by relative path, in a folder or, without one, in memory:
///
///     run.json             the settings, their fingerprint, and the inputs that belong to the run
///     done/<input>.json    what is known of one input, written after its other files
///
/// A record lists the sizes of the input's files, so that one cut short by a power failure is noticed.
class Store {
 public:
  explicit Store(std::filesystem::path folder = {}) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  [[nodiscard]] std::string get(const std::string& path) const;
  void put(const std::string& path, std::string bytes);

  /// run.json, or null if there is none.
  [[nodiscard]] Json run() const;
  void put_run(const Json& run);

  /// The input's record, with "key", "files" and "entry", or with "error". Null unless it is whole.
  [[nodiscard]] Json record(const std::string& input) const;
  void put_entry(const std::string& input, const std::string& key, Entry entry);
  void put_failure(const std::string& input, const std::string& error);
  void copy_record(const std::string& input, const Store& from);

  /// Removes the files that an earlier run made, and no others.
  void clear();

 private:
  [[nodiscard]] Json parse(const std::string& path) const;
  void remove(const std::string& path) const;

  std::filesystem::path folder_;
  std::map<std::string, std::string> files_;
};

/// Keeps other runs out of a folder while it lives. The system drops it when the process dies.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int file_ = -1;
};

/// Makes the folder that of `run`. Refuses one that holds a model's run with other settings, unless told to overwrite.
void adopt_folder(Store& store, const Json& run, bool overwrite);

struct Member {
  std::string name;
  std::shared_ptr<const Store> store;
};

struct ReportState {
  Json run;
  std::vector<Member> inputs;  ///< those that were studied
  Json failures = Json::array();
  Json summary;
  Json table;  ///< a few numbers for each input, for the page

  [[nodiscard]] Json entry(std::size_t input) const {
    return inputs[input].store->record(inputs[input].name).at("entry");
  }

  /// Passes report.json to `take` in pieces, one input at a time.
  void write_json(const std::function<void(std::string_view)>& take) const;
};

/// Reads the members' records, and sums them up.
[[nodiscard]] Report collect(Json run, const std::vector<Member>& members, Json failures = Json::array());

}  // namespace incompat::detail

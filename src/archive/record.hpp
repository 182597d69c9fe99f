/// What is stored of one input, in done/<input>.json. It is written after the input's other files, and lists their
/// sizes and hashes.
#pragma once

#include "archive/checks.hpp"
#include "archive/entry.hpp"

namespace incompat::detail {

struct FileMark {
  std::size_t size = 0;
  std::string hash{};  ///< empty in format 1
};

struct Record {
  std::string name;
  InputKeys keys{};  ///< format 1 has no identity; a record that a later run's settings outdated has neither
  std::map<std::string, FileMark> files{};
  std::optional<Checks> checks{};  ///< empty in format 1, and for an analysis of forms
  Json entry{};                    ///< null if the input was never finished

  /// Records whose functions are known to be the same share a stamp, so that checking one of them checks all.
  std::string stamp{};

  /// Why the last run failed on this input. An earlier entry stays beside it, out of the report.
  std::string error{};

  /// What each step took, or null where that was not measured. Seconds vary, so they stay out of the entry.
  Json costs{};

  std::uint64_t digest = 0;  ///< of the text that it was read from

  [[nodiscard]] bool has_result() const { return !entry.is_null(); }
  [[nodiscard]] bool is_finished() const { return has_result() && error.empty(); }

  /// Format 1 is matched by the key alone.
  [[nodiscard]] bool is_of(const InputKeys& input) const;

  /// Returns the stored checks, or in format 1 those that the entry yields. Checks of functions then need `read`.
  [[nodiscard]] Checks checks_or_entry(const ArrayReader& read = {}) const {
    return checks ? *checks : checks_from(result_in(entry, read));
  }
};

/// These return nothing if there is no record, or if its file is damaged or someone else's.
[[nodiscard]] std::optional<Record> read_record(const Store& store, const std::string& input);
[[nodiscard]] std::optional<Record> read_record_at(const Store& store, const std::string& path);
[[nodiscard]] std::string text_of(const Record& record);

/// Whether any record of the store holds a result.
[[nodiscard]] bool has_results(const Store& store);

[[nodiscard]] std::map<std::string, FileMark> marks_of(const Files& files);

/// Returns one of the record's files, or nothing unless it is there as it was written.
[[nodiscard]] std::optional<std::string> intact_file(const Store& store, const Record& record, const std::string& path);

/// The first of the record's files that is missing or damaged.
[[nodiscard]] std::optional<std::string> damaged_file(const Store& store, const Record& record);

/// Gives one of the record's files another path, in the entry too.
void rename_file(Record& record, const std::string& path, const std::string& to);

}  // namespace incompat::detail

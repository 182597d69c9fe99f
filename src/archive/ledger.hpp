#pragma once

#include <set>

#include "archive/manifest.hpp"

namespace incompat::detail {

/// The paths in a folder that runs have written. A path is entered before its file is, so after any crash our files can
/// still be told from other people's.
class Ledger {
 public:
  /// Each worker appends to a list of its own, since appends from two machines to one file can be lost.
  Ledger(Store& store, Index worker);

  [[nodiscard]] bool is_empty() const { return paths_.empty(); }
  [[nodiscard]] bool has(const std::string& path) const { return paths_.contains(path); }
  [[nodiscard]] const std::set<std::string>& paths() const { return paths_; }

  void add(const std::vector<std::string>& paths);

  /// Replaces every worker's list by these paths.
  void keep_only(const std::set<std::string>& paths);

  /// Enters the files that the records list, and the record and the view of each input. A run folder needs this if it
  /// is of format 1, or was copied without its hidden files.
  void rebuild(const std::vector<std::string>& inputs);

 private:
  Store* store_;
  std::string own_list_;
  std::set<std::string> paths_;
};

}  // namespace incompat::detail

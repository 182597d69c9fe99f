#pragma once

#include <set>

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// What the results of some entries rest on besides their options' text, through any references too. Entries are known
/// here by kind and name, as in "method hsic".
struct Dependencies {
  void add(const MethodChoice& method) { add("method", method.entry->about, method.options); }
  void add(const MetricChoice& metric) { add("metric", metric.entry->about, metric.options); }
  void add(const ScoreChoice& score) { add("score", score.entry->about, score.options); }

  std::set<std::filesystem::path> files;
  std::map<std::string, int> revisions;
  std::set<std::string> users_own;

 private:
  void add(std::string_view kind, const About& about, const Options& options);
};

/// Whether any of a user's code runs for this entry.
template <class Entry>
[[nodiscard]] bool runs_users_code(const Choice<Entry>& choice) {
  Dependencies found;
  found.add(choice);
  return !found.users_own.empty();
}

}  // namespace incompat::detail

#pragma once

#include <set>

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// Collects what the results of methods, metrics and scores depend on besides their options, following references too.
/// A resumed run compares these. The keys join kind and name, as in "method hsic".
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

/// Returns whether this entry, or one that it refers to, is a user's code.
template <class Entry>
[[nodiscard]] bool runs_users_code(const Choice<Entry>& choice) {
  Dependencies found;
  found.add(choice);
  return !found.users_own.empty();
}

}  // namespace incompat::detail

/// Compares two runs on the same inputs, such as two models or two baselines.
///
///     const Comparison changes = compare_runs(merge({"run-a"}), merge({"run-b"}));
///     std::cout << changes.text;
///     changes.save("a-and-b");
#pragma once

#include "incompat/run/report.hpp"

namespace incompat {

struct Comparison {
  std::string text;  ///< the findings, for a terminal
  std::string json;  ///< every number; docs/data-sets.md lists the keys
  std::string page;  ///< one HTML page that needs no network

  /// Writes comparison.json and comparison.html, each atomically. Someone else's file of either name is refused.
  void save(const std::filesystem::path& folder) const;
};

/// Finds the paired changes, second less first, and whether the methods' order holds. Inputs pair by name, and
/// InvalidInput is thrown if they differ. `names` stand for the two runs in the text, in place of their models' names.
[[nodiscard]] Comparison compare_runs(const Report& first, const Report& second,
                                      const std::array<std::string, 2>& names = {});

}  // namespace incompat

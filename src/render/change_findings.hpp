/// The sentences and cells of a comparison of two runs.
#pragma once

#include "study/run_changes.hpp"

namespace incompat::detail {

struct ChangeFindings {
  std::string headline;
  std::vector<std::string> changes{};  ///< the clearest few of each quantity
  std::vector<std::string> orders{};
  std::vector<std::string> warnings{};
  std::vector<std::string> notes{};  ///< how the runs differ, and how to read the numbers
};

[[nodiscard]] ChangeFindings change_findings(const RunComparison& comparison);

/// The findings for a terminal.
[[nodiscard]] std::string comparison_text(const RunComparison& comparison);

/// "score", "share", "floor", "best" or "joint_share".
[[nodiscard]] std::string word_for(Quantity quantity);

/// "holds" if no two methods change places, "reverses" if some clearly do, and else "unclear".
[[nodiscard]] std::string word_for(const MethodOrder& order);

/// A row's label, its two values, its change with the interval, its number of inputs, and Holm's p.
[[nodiscard]] std::array<std::string, 6> change_cells(const RunChange& row);

}  // namespace incompat::detail

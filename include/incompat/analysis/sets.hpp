// The conflict within a set of metrics, which can be there when no two of them have one.
//
//     const auto asks = [](const incompat::Matrix& row, double target) -> incompat::SampledForm {
//       return incompat::QuadraticForm::from_rows(row, incompat::Vector::Constant(1, target));
//     };
//     const std::vector forms{asks(incompat::Matrix{{1, 0}}, 1), asks(incompat::Matrix{{0, 1}}, 1),
//                             asks(incompat::Matrix{{1, 1}}, 5)};
//     const incompat::SetFinding found = incompat::assess_set(forms);  // index 3, in parts of 1, 1 and 1
#pragma once

#include "incompat/analysis/finding.hpp"

namespace incompat {

struct SetFinding {
  double index = 0;  ///< min(sum Q) - sum(min Q), on the forms as they were sampled
  Vector parts{};    ///< each metric's regret at the joint optimum; they sum to the index

  /// The index and its parts without their sampling bias. The estimate is empty where Finding::index would be.
  std::optional<Estimate> estimate{};
  Vector corrected_parts{};

  /// The largest mean share of the gains that one attribution keeps, as in Finding.
  std::optional<double> joint_share{};
  std::optional<Estimate> joint_estimate{};

  bool underdetermined = false;
  Verdict verdict = Verdict::kNoneDetected;

  /// The smallest subsets that conflict, as positions: without any one of its members, each does not. They are listed
  /// only when the verdict is a conflict, the smallest first.
  std::vector<std::vector<Index>> conflicting{};
  bool all_subsets_tried = true;  ///< false where there were too many, so that the list may lack some
};

/// Assesses the conflict among two forms or more.
[[nodiscard]] SetFinding assess_set(std::span<const SampledForm> forms, const FindingOptions& options = {});

}  // namespace incompat

/// The joint share of n forms, 1 - I(Q1 / g1, ..., Qn / gn) / n, from their draws.
///
/// Both the gains g and the index I are biased upward, and a jackknife of their ratio would not mend that. So the gains
/// are corrected first. The index is then jackknifed at those fixed weights, and the gains' own error enters through
/// the index's slope, which along a form's weight is that form's regret.
#pragma once

#include "analysis/evidence.hpp"

namespace incompat::detail {

class JointShare {
 public:
  /// Returns nothing if a form has no gain, if its draws cannot tell the gain from 0, or if their error is unknown.
  [[nodiscard]] static std::optional<JointShare> of(std::span<const SampledForm> forms, const Sampling& sampling);

  /// 1 over each gain.
  [[nodiscard]] const Vector& weights() const { return weights_; }

  struct Found {
    double value = 0;
    std::optional<Estimate> estimate{};
    Vector pseudo_values{};
    Evidence loss{};  ///< of 1 minus the share, for the verdict
  };

  /// Computes the share from each form's regret at the joint optimum for `weights()`. `regrets` is on all draws, and
  /// `regrets_without` has a row for each group that is left out.
  [[nodiscard]] Found from(const Vector& regrets, const Matrix& regrets_without, const Sampling& sampling) const;

 private:
  Vector weights_;
  Matrix gain_errors_;  ///< each gain's pseudo-values, as shares of it and less 1
  double doubt_ = 0;    ///< the largest squared half-width of a gain's interval, as a share of that gain
  double rounding_ = 0;
};

}  // namespace incompat::detail

/// From the jackknife's pseudo-values to intervals and a verdict, for pairs and for sets alike.
#pragma once

#include "analysis/split.hpp"
#include "forms/sample.hpp"
#include "incompat/analysis/finding.hpp"

namespace incompat::detail {

/// What some forms' draws allow.
struct Sampling {
  explicit Sampling(std::span<const SampledForm> forms);

  std::vector<int> groups;  ///< to leave out in turn; none if there is no jackknife
  bool is_sampled = false;
  bool is_thin = false;
  bool is_underdetermined = false;
  bool is_starved = false;
  Tails tails = Tails::kLight;

  /// Whether the plain numbers carry an error that cannot be estimated.
  [[nodiscard]] bool says_nothing() const { return is_underdetermined || (is_sampled && groups.empty()); }

  /// Spreads the pseudo-values about their mean, as far as the tails call for.
  [[nodiscard]] Vector allowing_for_tails(const Vector& pseudo_values) const;
};

/// `rounding` is the most that the rounding of the forms' targets can add to the index.
[[nodiscard]] Estimate estimate_of_index(const Vector& pseudo_values, double rounding, const Sampling& sampling);

/// Empty where the draws cannot tell the denominator from 0.
[[nodiscard]] std::optional<Estimate> estimate_of_ratio(const Vector& numerators, const Vector& denominators,
                                                        const Ratio& plain, const Sampling& sampling);

/// A mean of squares is skewed: a sample without the rare large ones is both too low and too sure. So its upper end is
/// taken on a log scale.
[[nodiscard]] Estimate with_skewed_end(Estimate estimate);

/// What a verdict knows of one measure of a conflict, on a scale from 0 to 1.
struct Evidence {
  Estimate estimate;
  double rounding;  ///< up to this value, rounding could be the cause
};

/// Without an estimate, a ratio is its plain value if nothing was sampled, and else may lie anywhere from 0 to 1.
[[nodiscard]] Evidence evidence_of(const std::optional<Estimate>& estimate, const Ratio& plain,
                                   const Sampling& sampling);

struct AllEvidence {
  Evidence relative;
  std::optional<Evidence> pattern{};
  std::optional<Evidence> lost_share{};  ///< 1 minus the joint share

  [[nodiscard]] bool shows_conflict(double negligible) const;
  [[nodiscard]] Verdict verdict(double negligible, const Sampling& sampling) const;
};

void require_negligible(double negligible);

}  // namespace incompat::detail

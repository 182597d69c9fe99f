#include "analysis/evidence.hpp"

#include "analysis/jackknife.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// A sample with heavy tails usually lacks its rarest draws, and so understates its own error. On a network's
/// probability, plain 95% intervals from 32 draws hold the truth in as few as 73% of runs, and
/// intervals this much wider in over 90%.
constexpr double kWideningForTails = 2;

/// With enough draws for each feature, metrics are free of conflict only if their intervals exclude one of this size.
constexpr double kLargeConflict = 0.1;

/// Weights as unlike as two gains may be magnify rounding, so a smaller loss of the joint share shows nothing.
constexpr double kRoundingOfShare = 1e-9;

/// Rounding is the same in every group, so the jackknife does not see it. An interval that it could have lifted off 0
/// is let down again.
Estimate allowing_for_rounding(Estimate estimate, double rounding) {
  if (estimate.low <= rounding) estimate.low = std::min(estimate.low, 0.0);
  return estimate;
}

}  // namespace

Sampling::Sampling(std::span<const SampledForm> forms) : groups(groups_to_leave_out(forms)) {
  for (const SampledForm& form : forms) {
    is_sampled = is_sampled || form.draws() > 0;
    is_thin = is_thin || detail::is_thin(form);
    is_underdetermined = is_underdetermined || form.underdetermined();
    is_starved = is_starved || form.starved();
    tails = std::max(tails, tails_of(form));
  }
}

Vector Sampling::allowing_for_tails(const Vector& pseudo_values) const {
  if (tails == Tails::kLight) return pseudo_values;
  return pseudo_values.mean() + kWideningForTails * (pseudo_values.array() - pseudo_values.mean());
}

Estimate with_skewed_end(Estimate estimate) {
  const double reach = estimate.high - estimate.value;
  if (!(estimate.value > 0 && reach > 0)) return estimate;
  const double share = std::min(1.0, reach / estimate.value);
  estimate.high = estimate.value + reach * std::expm1(share) / share;
  return estimate;
}

Estimate estimate_of_index(const Vector& pseudo_values, double rounding, const Sampling& sampling) {
  Estimate index = mean_of(pseudo_values);
  if (sampling.tails != Tails::kLight) index = with_skewed_end(widened(index, kWideningForTails));
  return allowing_for_rounding(index, rounding);
}

std::optional<Estimate> estimate_of_ratio(const Vector& numerators, const Vector& denominators, const Ratio& plain,
                                          const Sampling& sampling) {
  if (!plain.has_gain()) return Estimate{};
  Estimate ratio = ratio_of(numerators, denominators);
  // A ratio says something only if no bound had to hold its value, and its interval leaves out part of [0, 1].
  const bool is_defined = ratio.value > -1 && (ratio.low > 0 || ratio.high < 1);
  if (!is_defined) return std::nullopt;
  if (sampling.tails != Tails::kLight) {
    const Estimate wide = widened(ratio, kWideningForTails);
    ratio = {wide.value, std::max(wide.low, -1.0), std::min(wide.high, 1.0)};
  }
  return allowing_for_rounding(ratio, plain.rounding / plain.denominator);
}

Evidence evidence_of(const std::optional<Estimate>& estimate, const Ratio& plain, const Sampling& sampling) {
  constexpr Estimate kAnything{.value = 0, .low = 0, .high = 1};
  const Estimate exact{plain.value(), plain.value(), plain.value()};
  return {estimate.value_or(sampling.groups.empty() ? exact : kAnything),
          plain.has_gain() ? plain.rounding / plain.denominator : 0};
}

bool AllEvidence::shows_conflict(double negligible) const {
  if (relative.estimate.low > std::max(kRoundingOnly, relative.rounding)) return true;
  if (pattern && pattern->estimate.low > pattern->rounding && relative.estimate.value > kRoundingOnly) return true;
  // The traces can hide any conflict from the relative index, and the joint share then still shows it.
  return lost_share && lost_share->estimate.low > std::max(kRoundingOfShare, lost_share->rounding) &&
         lost_share->estimate.value >= negligible;
}

Verdict AllEvidence::verdict(double negligible, const Sampling& sampling) const {
  const auto largest = [&](double Estimate::* end) {
    return std::max(
        {relative.estimate.*end, pattern ? pattern->estimate.*end : 0, lost_share ? lost_share->estimate.*end : 0});
  };
  const bool detected = shows_conflict(negligible);
  if (detected && largest(&Estimate::value) >= negligible) return Verdict::kConflict;
  // To call metrics free of any conflict that matters, the intervals must exclude one: a large one, and with few draws
  // for each feature, any that is not negligible.
  const double excluded = sampling.is_thin ? negligible : std::max(kLargeConflict, negligible);
  if (relative.estimate.high > kRoundingOnly && largest(&Estimate::high) > excluded) return Verdict::kTooFewDraws;
  return detected ? Verdict::kNegligible : Verdict::kNoneDetected;
}

void require_negligible(double negligible) {
  require(negligible >= 0 && negligible <= 1, "negligible is {}. It must lie from 0 to 1.", negligible);
}

}  // namespace incompat::detail

#include "analysis/sets.hpp"

#include "analysis/jackknife.hpp"
#include "analysis/joint_share.hpp"
#include "support/interrupt.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {
namespace {

/// Subsets of three or more that are tried. All those of ten metrics fit.
constexpr Index kMostSubsets = 1024;

using Subset = std::vector<Index>;

Vector regrets_at(const std::vector<QuadraticForm>& forms, const Vector& weights) {
  if (weights.size() == 0) return {};
  allow_interrupt();
  const Vector optimum = weighted_sum(forms, weights).optimum();
  return Vector::NullaryExpr(weights.size(), [&](Index i) { return forms[i].regret(optimum); });
}

/// The parts of the relative index: the index over the gains, with all forms scaled to equal trace.
Ratio relative_of(const std::vector<QuadraticForm>& forms) {
  const Vector weights =
      Vector::NullaryExpr(std::ssize(forms), [&](Index i) { return 1 / curvature_of(forms[i]).trace_or_one(); });
  Ratio ratio{.numerator = weights.dot(regrets_at(forms, weights))};
  for (Index i = 0; i < weights.size(); ++i) {
    ratio.denominator += weights[i] * forms[i].gain();
    ratio.rounding += weights[i] * loss_to_rounding(forms[i]);
  }
  return ratio;
}

/// What a set shows by itself, without a look at its subsets.
struct WholeSet {
  SetFinding finding;
  bool shows_conflict;
  bool is_sampled;
};

WholeSet assess_whole(std::span<const SampledForm> forms, double negligible) {
  const Sampling sampling(forms);
  const std::optional<JointShare> joint = JointShare::of(forms, sampling);
  const Vector as_given = Vector::Ones(std::ssize(forms));
  const Vector to_unit_gain = joint ? joint->weights() : Vector();

  const Index groups = std::ssize(sampling.groups);
  Matrix parts_without(groups, as_given.size());
  Matrix shares_without(groups, to_unit_gain.size());
  Vector numerators(groups);
  Vector denominators(groups);
  for (Index k = 0; k < groups; ++k) {
    std::vector<QuadraticForm> fewer;
    for (const SampledForm& form : forms) fewer.push_back(without_group(form, sampling.groups[k]));
    parts_without.row(k) = regrets_at(fewer, as_given);
    shares_without.row(k) = regrets_at(fewer, to_unit_gain);
    const Ratio ratio = relative_of(fewer);
    numerators[k] = ratio.numerator;
    denominators[k] = ratio.denominator;
  }

  std::vector<QuadraticForm> whole;
  for (const SampledForm& form : forms) whole.push_back(form.form());
  const Vector parts = regrets_at(whole, as_given);
  const Ratio relative = relative_of(whole);
  SetFinding finding{
      .index = parts.sum(), .parts = parts, .corrected_parts = parts, .underdetermined = sampling.is_underdetermined};
  std::optional<Estimate> relative_estimate;
  if (groups > 0) {
    double rounding = 0;
    for (Index i = 0; i < parts.size(); ++i) {
      finding.corrected_parts[i] = pseudo_values(parts[i], parts_without.col(i)).mean();
      rounding += loss_to_rounding(whole[i]);
    }
    finding.estimate = estimate_of_index(pseudo_values(parts.sum(), parts_without.rowwise().sum()), rounding, sampling);
    relative_estimate = estimate_of_ratio(pseudo_values(relative.numerator, numerators),
                                          pseudo_values(relative.denominator, denominators), relative, sampling);
  }
  AllEvidence evidence{.relative = evidence_of(relative_estimate, relative, sampling)};
  if (joint) {
    const JointShare::Found found = joint->from(regrets_at(whole, to_unit_gain), shares_without, sampling);
    finding.joint_share = found.value;
    finding.joint_estimate = found.estimate;
    evidence.lost_share = found.loss;
  }
  finding.verdict = sampling.says_nothing() ? Verdict::kTooFewDraws : evidence.verdict(negligible, sampling);
  if (sampling.tails == Tails::kHidden) finding.estimate = finding.joint_estimate = std::nullopt;
  return {std::move(finding), !sampling.says_nothing() && evidence.shows_conflict(negligible), sampling.is_sampled};
}

/// Each subset with one more member after its last, unless that holds one of those that conflict.
std::vector<Subset> grown(const std::vector<Subset>& subsets, Index count, const std::vector<Subset>& conflicting) {
  std::vector<Subset> larger;
  for (const Subset& subset : subsets) {
    for (Index next = subset.back() + 1; next < count; ++next) {
      Subset candidate = subset;
      candidate.push_back(next);
      const auto lies_within = [&](const Subset& known) { return std::ranges::includes(candidate, known); };
      if (std::ranges::none_of(conflicting, lies_within)) larger.push_back(std::move(candidate));
    }
  }
  return larger;
}

/// Goes up from the pairs, size by size, to the subsets of the `largest` size.
void find_subsets(std::span<const SampledForm> forms, double negligible, const PairVerdicts& of_pair,
                  std::size_t largest, SetFinding& finding) {
  const auto verdict_on = [&](const Subset& subset) {
    if (subset.size() == 2) return of_pair(subset[0], subset[1]);
    std::vector<SampledForm> members;
    for (const Index i : subset) members.push_back(forms[i]);
    return assess_whole(members, negligible).finding.verdict;
  };
  std::vector<Subset> clear;
  for (Index i = 0; i < std::ssize(forms); ++i) clear.push_back({i});
  Index tried = 0;
  for (std::size_t size = 2; size <= largest; ++size) {
    const std::vector<Subset> candidates = grown(std::exchange(clear, {}), std::ssize(forms), finding.conflicting);
    if (size > 2) tried += std::ssize(candidates);
    finding.all_subsets_tried = tried <= kMostSubsets;
    if (!finding.all_subsets_tried) return;
    for (const Subset& subset : candidates) {
      (verdict_on(subset) == Verdict::kConflict ? finding.conflicting : clear).push_back(subset);
    }
  }
}

}  // namespace

SetFinding assess_set_of_pairs(std::span<const SampledForm> forms, double negligible, const PairVerdicts& of_pair) {
  auto [finding, is_detected, is_sampled] = assess_whole(forms, negligible);
  find_subsets(forms, negligible, of_pair, is_detected ? forms.size() - 1 : 2, finding);
  // A conflict among a few may be slight beside the gains of all, and is a conflict of the set all the same. But among
  // many pairs one will show a conflict by chance, so the set's own draws must show one too.
  if (!finding.conflicting.empty()) {
    finding.verdict = is_detected || !is_sampled ? Verdict::kConflict : Verdict::kTooFewDraws;
  }
  if (finding.verdict != Verdict::kConflict) {
    finding.conflicting.clear();
  } else if (finding.conflicting.empty()) {
    finding.conflicting = {indices_below(std::ssize(forms))};
  }
  return finding;
}

}  // namespace detail

SetFinding assess_set(std::span<const SampledForm> forms, const FindingOptions& options) {
  detail::require(forms.size() >= 2, "a set needs two forms or more.");
  detail::require_negligible(options.negligible);
  const auto of_pair = [&](Index first, Index second) {
    return assess(forms[first], forms[second], {options.negligible, options.solver, /*most_pictured=*/1}).verdict;
  };
  if (forms.size() > 2) return detail::assess_set_of_pairs(forms, options.negligible, of_pair);
  SetFinding finding = detail::assess_whole(forms, options.negligible).finding;
  finding.verdict = of_pair(0, 1);
  if (finding.verdict == Verdict::kConflict) finding.conflicting = {{0, 1}};
  return finding;
}

}  // namespace incompat

#include "analysis/sets.hpp"

#include <numeric>

#include "analysis/jackknife.hpp"
#include "analysis/joint_share.hpp"
#include "support/interrupt.hpp"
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

/// A set by itself, without a look at its subsets.
class Set {
 public:
  explicit Set(std::span<const SampledForm> forms) : sampling_(forms) {
    for (const SampledForm& form : forms) whole_.push_back(form.form());
    const std::optional<JointShare> joint = JointShare::of(forms, sampling_);
    const Vector as_given = Vector::Ones(std::ssize(forms));
    const Vector to_unit_gain = joint ? joint->weights() : Vector();

    const Index groups = std::ssize(sampling_.groups);
    Matrix parts_without(groups, as_given.size());
    Matrix shares_without(groups, to_unit_gain.size());
    Vector numerators(groups);
    Vector denominators(groups);
    for (Index k = 0; k < groups; ++k) {
      std::vector<QuadraticForm> fewer;
      for (const SampledForm& form : forms) fewer.push_back(without_group(form, sampling_.groups[k]));
      parts_without.row(k) = regrets_at(fewer, as_given);
      shares_without.row(k) = regrets_at(fewer, to_unit_gain);
      const Ratio ratio = relative_of(fewer);
      numerators[k] = ratio.numerator;
      denominators[k] = ratio.denominator;
    }
    add_index(regrets_at(whole_, as_given), parts_without);
    add_relative(numerators, denominators);
    if (joint) add_share(joint->from(regrets_at(whole_, to_unit_gain), shares_without, sampling_));
  }

  [[nodiscard]] bool is_sampled() const { return sampling_.is_sampled; }

  [[nodiscard]] bool shows_conflict(double negligible) const {
    return !sampling_.says_nothing() && evidence_.shows_conflict(negligible);
  }

  [[nodiscard]] SetFinding finding(double negligible) const {
    SetFinding result = finding_;
    result.underdetermined = sampling_.is_underdetermined;
    result.verdict = sampling_.says_nothing() ? Verdict::kTooFewDraws : evidence_.verdict(negligible, sampling_);
    if (sampling_.tails == Tails::kHidden) result.estimate = result.joint_estimate = std::nullopt;
    return result;
  }

 private:
  void add_index(const Vector& parts, const Matrix& parts_without) {
    finding_.index = parts.sum();
    finding_.parts = finding_.corrected_parts = parts;
    if (sampling_.groups.empty()) return;
    double rounding = 0;
    for (Index i = 0; i < parts.size(); ++i) {
      finding_.corrected_parts[i] = pseudo_values(parts[i], parts_without.col(i)).mean();
      rounding += loss_to_rounding(whole_[i]);
    }
    finding_.estimate =
        estimate_of_index(pseudo_values(parts.sum(), parts_without.rowwise().sum()), rounding, sampling_);
  }

  void add_relative(const Vector& numerators, const Vector& denominators) {
    const Ratio plain = relative_of(whole_);
    std::optional<Estimate> estimate;
    if (!sampling_.groups.empty()) {
      estimate = estimate_of_ratio(pseudo_values(plain.numerator, numerators),
                                   pseudo_values(plain.denominator, denominators), plain, sampling_);
    }
    evidence_.relative = evidence_of(estimate, plain, sampling_);
  }

  void add_share(const JointShare::Found& found) {
    finding_.joint_share = found.value;
    finding_.joint_estimate = found.estimate;
    evidence_.lost_share = found.loss;
  }

  Sampling sampling_;
  std::vector<QuadraticForm> whole_;
  SetFinding finding_;
  AllEvidence evidence_{};
};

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
    return Set(members).finding(negligible).verdict;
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
  const Set set(forms);
  SetFinding finding = set.finding(negligible);
  const bool is_detected = set.shows_conflict(negligible);
  find_subsets(forms, negligible, of_pair, is_detected ? forms.size() - 1 : 2, finding);
  // A conflict among a few may be slight beside the gains of all, and is a conflict of the set all the same. But among
  // many pairs one will show a conflict by chance, so the set's own draws must show one too.
  if (!finding.conflicting.empty()) {
    finding.verdict = is_detected || !set.is_sampled() ? Verdict::kConflict : Verdict::kTooFewDraws;
  }
  if (finding.verdict != Verdict::kConflict) {
    finding.conflicting.clear();
  } else if (finding.conflicting.empty()) {
    Subset& all = finding.conflicting.emplace_back(forms.size());
    std::iota(all.begin(), all.end(), 0);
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
  SetFinding finding = detail::Set(forms).finding(options.negligible);
  finding.verdict = of_pair(0, 1);
  if (finding.verdict == Verdict::kConflict) finding.conflicting = {{0, 1}};
  return finding;
}

}  // namespace incompat

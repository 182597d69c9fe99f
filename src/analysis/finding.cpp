#include "incompat/analysis/finding.hpp"

#include <algorithm>

#include "analysis/jackknife.hpp"
#include "analysis/split.hpp"
#include "forms/sample.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

/// A sample with heavy tails usually lacks its rarest draws, and so understates its own error. On a network's
/// probability, plain 95% intervals from 32 draws hold the truth in as few as 73% of runs, and
/// intervals this much wider in over 90%.
constexpr double kWideningForTails = 2;

/// With enough draws for each feature, a pair is free of conflict only if its intervals exclude one of this size.
constexpr double kLargeConflict = 0.1;

/// Both ends, and between them even steps in log(balance / (1 - balance)).
constexpr int kFrontierSteps = 15;
constexpr double kFrontierStep = 0.4;

bool is_thin(const SampledForm& form) {
  return form.sample() != nullptr && form.sample()->facts().rows < kRowsPerFeature * form.form().dimension();
}

/// Three standard errors of a log eigenvalue, which is the log of a ratio of two sampled variances.
double resolution_for(const SampledForm& first, const SampledForm& second) {
  double variance = 0;
  for (const SampledForm* form : {&first, &second}) {
    if (form->has_sampled_matrix()) variance += 2 / static_cast<double>(form->draws());
  }
  const double cutoff = std::max(curvature_of(first.form()).cutoff(), curvature_of(second.form()).cutoff());
  return std::max({1e-7, 3 * std::sqrt(variance), 16 * cutoff});
}

/// The jackknife treats all statistics alike, so those of one pair of forms are laid out as one row of numbers. These
/// are their columns. A ratio has two, since its parts are corrected apart.
namespace column {

struct OfRatio {
  Index numerator;
  Index denominator;
};

constexpr Index kIndex = 0;
constexpr OfRatio kRelative{1, 2};
constexpr OfRatio kPattern{3, 4};

/// At each form's optimum, the other form's regret over its gain.
constexpr std::array<OfRatio, 2> kGainLost{{{5, 7}, {6, 8}}};

/// Each point of the frontier has a score on each form. The bands' contributions follow the last point.
constexpr Index of_score(Index point, int which) { return 9 + 2 * point + which; }

}  // namespace column

/// Measures pairs of forms at the frontier's weights and in the bands of one whole pair, so that their rows compare.
class Statistics {
 public:
  Statistics(const Split& whole, const std::vector<Band>& bands) {
    const double trace1 = curvature_of(whole.form(0)).trace_or_one();
    const double trace2 = curvature_of(whole.form(1)).trace_or_one();
    for (int step = -kFrontierSteps - 1; step <= kFrontierSteps + 1; ++step) {
      double balance = 1 / (1 + std::exp(-kFrontierStep * step));
      if (std::abs(step) > kFrontierSteps) balance = step < 0 ? 0 : 1;
      balances.push_back(balance);
      weights.push_back({balance / trace1, (1 - balance) / trace2});
    }
    // Leaving a group out moves the eigenvalues, so a mode is given to a band by its value and not by its position.
    // The borders lie halfway between neighbouring bands, on a log scale.
    const auto lambda = [&](Index k) { return whole.a()[k] / whole.e()[k]; };
    for (std::size_t i = 1; i < bands.size(); ++i) {
      borders_.push_back(std::sqrt(lambda(bands[i].first_mode - 1) * lambda(bands[i].first_mode)));
    }
  }

  [[nodiscard]] Index first_band() const { return column::of_score(std::ssize(weights), 0); }

  [[nodiscard]] Vector of(const Split& split) const {
    Vector row = Vector::Zero(first_band() + std::ssize(borders_) + 1);
    const auto put = [&](column::OfRatio columns, Ratio ratio) {
      row[columns.numerator] = ratio.numerator;
      row[columns.denominator] = ratio.denominator;
    };
    const Vector contributions = split.contributions();
    row[column::kIndex] = contributions.sum();
    put(column::kRelative, split.relative());
    put(column::kPattern, split.pattern());
    put(column::kGainLost[0], {split.regrets({1, 0})[1], split.form(1).gain()});
    put(column::kGainLost[1], {split.regrets({0, 1})[0], split.form(0).gain()});
    for (Index point = 0; point < std::ssize(weights); ++point) {
      const auto regrets = split.regrets(weights[point]);
      for (const int which : {0, 1}) {
        row[column::of_score(point, which)] = split.form(which).minimum() + regrets.at(which);
      }
    }
    for (Index k = 0; k < contributions.size(); ++k) {
      if (contributions[k] == 0) continue;
      const auto band = std::ranges::upper_bound(borders_, split.a()[k] / split.e()[k]) - borders_.begin();
      row[first_band() + band] += contributions[k];
    }
    return row;
  }

  std::vector<double> balances;
  std::vector<Weights> weights;

 private:
  std::vector<double> borders_;
};

/// What the verdict knows of one of the two ratios.
struct Evidence {
  Estimate estimate;
  double rounding;  ///< up to this value, rounding could be the cause
};

Evidence evidence_of(const Finding& finding, const std::optional<Estimate>& estimate, const Ratio& plain) {
  constexpr Estimate kAnything{.value = 0, .low = 0, .high = 1};
  const Estimate exact{plain.value(), plain.value(), plain.value()};
  return {estimate.value_or(finding.index ? kAnything : exact),
          plain.has_gain() ? plain.rounding / plain.denominator : 0};
}

Verdict verdict_of(const Evidence& of_relative, const Evidence& of_pattern, bool thin, double negligible) {
  const Estimate& relative = of_relative.estimate;
  const Estimate& pattern = of_pattern.estimate;
  const double floor = std::max(kRoundingOnly, of_relative.rounding);
  const bool detected = relative.low > floor || (pattern.low > of_pattern.rounding && relative.value > kRoundingOnly);
  if (detected && std::max(relative.value, pattern.value) >= negligible) return Verdict::kConflict;
  // To call a pair free of any conflict that matters, the intervals must exclude one: a large one, and with few draws
  // for each feature, any that is not negligible.
  const double excluded = thin ? negligible : std::max(kLargeConflict, negligible);
  if (relative.high > kRoundingOnly && std::max(relative.high, pattern.high) > excluded) return Verdict::kTooFewDraws;
  return detected ? Verdict::kNegligible : Verdict::kNoneDetected;
}

/// A mean of squares is skewed: a sample without the rare large ones is both too low and too sure. So its upper end is
/// taken on a log scale.
Estimate with_skewed_end(Estimate estimate) {
  const double reach = estimate.high - estimate.value;
  if (!(estimate.value > 0 && reach > 0)) return estimate;
  const double share = std::min(1.0, reach / estimate.value);
  estimate.high = estimate.value + reach * std::expm1(share) / share;
  return estimate;
}

/// Rounding is the same in every group, so the jackknife does not see it. An interval that it could have lifted off 0
/// is let down again.
Estimate allowing_for_rounding(Estimate estimate, double rounding) {
  if (estimate.low <= rounding) estimate.low = std::min(estimate.low, 0.0);
  return estimate;
}

/// The map is a product of two estimates. Taken from the same draws, their noise would meet and add a bias, so each
/// half's tension is multiplied by the other half's gap.
Vector map_from_halves(const SampledForm& first, const SampledForm& second, const Split& whole) {
  const Split one(half_of(first, 0), half_of(second, 0), whole);
  const Split other(half_of(first, 1), half_of(second, 1), whole);
  return (one.tension().cwiseProduct(other.gap()) + other.tension().cwiseProduct(one.gap())) / 2;
}

std::optional<Estimate> estimate_of_ratio(const Matrix& pseudo, column::OfRatio columns, const Ratio& plain,
                                          bool heavy_tails) {
  if (!plain.has_gain()) return Estimate{};
  Estimate ratio = ratio_of(pseudo.col(columns.numerator), pseudo.col(columns.denominator));
  if (!is_defined(ratio)) return std::nullopt;
  if (heavy_tails) {
    const Estimate wide = widened(ratio, kWideningForTails);
    ratio = {wide.value, std::max(wide.low, -1.0), std::min(wide.high, 1.0)};
  }
  return allowing_for_rounding(ratio, plain.rounding / plain.denominator);
}

void add_estimates(Finding& finding, const Matrix& pseudo, const Split& whole, bool heavy_tails) {
  Estimate index = mean_of(pseudo.col(column::kIndex));
  if (heavy_tails) index = with_skewed_end(widened(index, kWideningForTails));
  finding.index = allowing_for_rounding(index, loss_to_rounding(whole.form(0)) + loss_to_rounding(whole.form(1)));
  finding.relative_index = estimate_of_ratio(pseudo, column::kRelative, whole.relative(), heavy_tails);
  finding.pattern_index = estimate_of_ratio(pseudo, column::kPattern, whole.pattern(), heavy_tails);
  finding.pictures_are_noise = finding.plain.index - index.value > index.value;
  for (const int which : {0, 1}) {
    const double regret = pseudo.col(column::kGainLost.at(which).numerator).mean();
    const double gain = pseudo.col(column::kGainLost.at(which).denominator).mean();
    auto& kept = finding.gain_kept.at(which);
    kept = kept && gain > 0 ? std::optional(std::min(1.0, 1 - regret / gain)) : std::nullopt;
  }
}

}  // namespace

std::string to_string(Verdict verdict) {
  constexpr std::array kWords{"conflict", "negligible conflict", "none detected", "too few draws"};
  return kWords.at(static_cast<std::size_t>(verdict));
}

Finding assess(const SampledForm& first, const SampledForm& second, const FindingOptions& options) {
  require(options.negligible >= 0 && options.negligible <= 1, "negligible is {}. It must lie from 0 to 1.",
          options.negligible);
  const auto whole = std::make_shared<Split>(first.form(), second.form(), options.solver);
  Finding finding{.plain = Incompatibility(whole),
                  .underdetermined = first.underdetermined() || second.underdetermined(),
                  .starved = first.starved() || second.starved()};
  finding.gain_kept = finding.plain.gain_kept;
  finding.bands = finding.plain.bands(resolution_for(first, second));
  finding.feature_map = finding.plain.feature_map;

  const Statistics statistics(*whole, finding.bands);
  const Vector plain = statistics.of(*whole);
  Vector corrected = plain;
  const Tails tails = std::max(tails_of(first), tails_of(second));
  const bool thin = is_thin(first) || is_thin(second);
  const std::vector<int> groups = groups_to_leave_out(std::array{first, second});
  if (!groups.empty()) {
    // Each row is first measured without one group, and each column is then turned into pseudo-values.
    Matrix pseudo(std::ssize(groups), plain.size());
    for (Index k = 0; k < pseudo.rows(); ++k) {
      pseudo.row(k) = statistics.of(Split(without_group(first, groups[k]), without_group(second, groups[k]), *whole));
    }
    for (Index i = 0; i < plain.size(); ++i) pseudo.col(i) = pseudo_values(plain[i], pseudo.col(i));
    corrected = pseudo.colwise().mean();
    add_estimates(finding, pseudo, *whole, tails != Tails::kLight);
    finding.map_from_halves = thin && !finding.underdetermined;
    if (finding.map_from_halves) finding.feature_map = map_from_halves(first, second, *whole);
  }

  const bool unassessed = groups.empty() && first.draws() + second.draws() > 0;
  const Ratio relative = whole->relative();
  if (finding.underdetermined || unassessed) {
    finding.verdict = Verdict::kTooFewDraws;
  } else if (relative.numerator > kRoundingOnly * relative.denominator && whole->is_within_rounding()) {
    finding.verdict = Verdict::kNoneDetected;
    finding.within_rounding = true;
  } else {
    finding.verdict =
        verdict_of(evidence_of(finding, finding.relative_index, relative),
                   evidence_of(finding, finding.pattern_index, whole->pattern()), thin, options.negligible);
  }

  // Such intervals miss too often to be shown. They miss by little beside a large conflict, so the verdict stands.
  finding.intervals_withheld = tails == Tails::kHidden && finding.index;
  if (finding.intervals_withheld) finding.index = finding.relative_index = finding.pattern_index = std::nullopt;

  for (Index i = 0; i < std::ssize(statistics.weights); ++i) {
    const Weights weights = statistics.weights[i];
    const auto scores_in = [i](const Vector& row) {
      return std::array{row[column::of_score(i, 0)], row[column::of_score(i, 1)]};
    };
    finding.frontier.push_back({.balance = statistics.balances[i],
                                .weight = weights.first / (weights.first + weights.second),
                                .scores = scores_in(plain),
                                .corrected = scores_in(corrected)});
  }
  const Vector bands = corrected.segment(statistics.first_band(), std::ssize(finding.bands));
  finding.corrected_contributions.assign(bands.begin(), bands.end());
  return finding;
}

std::optional<Estimate> estimate_minimum(const SampledForm& form) {
  const std::vector<int> groups = groups_to_leave_out({&form, 1});
  if (groups.empty() || tails_of(form) != Tails::kLight) return std::nullopt;
  Vector minima(std::ssize(groups));
  for (Index k = 0; k < minima.size(); ++k) minima[k] = without_group(form, groups[k]).minimum();
  const Estimate estimate = mean_of(pseudo_values(form.form().minimum(), minima));
  return form.has_sampled_matrix() ? with_skewed_end(estimate) : estimate;
}

}  // namespace incompat

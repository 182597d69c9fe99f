#include "incompat/analysis/finding.hpp"

#include <algorithm>

#include "analysis/jackknife.hpp"
#include "analysis/split.hpp"
#include "forms/sample.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

/// A relative index below this is the rounding of two equal optima.
constexpr double kRoundingOnly = 1e-20;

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

Verdict verdict_of(const Estimate& relative, const Estimate& pattern, bool thin, double negligible) {
  const bool detected = relative.low > kRoundingOnly || (pattern.low > 0 && relative.value > kRoundingOnly);
  if (detected && std::max(relative.value, pattern.value) >= negligible) return Verdict::kConflict;
  // To call a pair free of any conflict that matters, the intervals must exclude one: a large one, and with few draws
  // for each feature, any that is not negligible.
  const double excluded = thin ? negligible : std::max(0.1, negligible);
  if (relative.high > kRoundingOnly && std::max(relative.high, pattern.high) > excluded) return Verdict::kTooFewDraws;
  return detected ? Verdict::kNegligible : Verdict::kNoneDetected;
}

/// The map is a product of two estimates. Taken from the same draws, their noise would meet and add a bias, so each
/// half's tension is multiplied by the other half's gap.
Vector map_from_halves(const SampledForm& first, const SampledForm& second, const Split& whole) {
  const Split one(half_of(first, 0), half_of(second, 0), whole);
  const Split other(half_of(first, 1), half_of(second, 1), whole);
  return (one.tension().cwiseProduct(other.gap()) + other.tension().cwiseProduct(one.gap())) / 2;
}

void add_estimates(Finding& finding, const Matrix& pseudo) {
  const auto ratio = [&](column::OfRatio columns) {
    return ratio_of(pseudo.col(columns.numerator), pseudo.col(columns.denominator));
  };
  const Estimate index = mean_of(pseudo.col(column::kIndex));
  finding.index = index;
  finding.relative_index = ratio(column::kRelative);
  finding.pattern_index = ratio(column::kPattern);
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
                  .underdetermined = first.underdetermined() || second.underdetermined()};
  finding.gain_kept = finding.plain.gain_kept;
  finding.bands = finding.plain.bands(resolution_for(first, second));
  finding.feature_map = finding.plain.feature_map;

  const Statistics statistics(*whole, finding.bands);
  const Vector plain = statistics.of(*whole);
  Vector corrected = plain;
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
    add_estimates(finding, pseudo);
    finding.map_from_halves = thin && !finding.underdetermined;
    if (finding.map_from_halves) finding.feature_map = map_from_halves(first, second, *whole);
  }

  const auto exactly = [](double value) { return Estimate{value, value, value}; };
  const bool unassessed = groups.empty() && first.draws() + second.draws() > 0;
  finding.verdict =
      finding.underdetermined || unassessed
          ? Verdict::kTooFewDraws
          : verdict_of(finding.relative_index.value_or(exactly(finding.plain.relative_index)),
                       finding.pattern_index.value_or(exactly(finding.plain.pattern_index)), thin, options.negligible);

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
  if (groups.empty()) return std::nullopt;
  Vector minima(std::ssize(groups));
  for (Index k = 0; k < minima.size(); ++k) minima[k] = without_group(form, groups[k]).minimum();
  Estimate estimate = mean_of(pseudo_values(form.form().minimum(), minima));
  // A mean of squared residuals is skewed: a sample without the rare large ones is both too low and too sure. So the
  // upper end is taken on a log scale.
  const double reach = estimate.high - estimate.value;
  if (form.has_sampled_matrix() && estimate.value > 0 && reach > 0) {
    const double share = std::min(1.0, reach / estimate.value);
    estimate.high = estimate.value + reach * std::expm1(share) / share;
  }
  return estimate;
}

}  // namespace incompat

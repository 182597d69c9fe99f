#include "incompat/analysis/finding.hpp"

#include <algorithm>

#include "analysis/jackknife.hpp"
#include "analysis/joint_share.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

/// Both ends, and between them even steps in log(balance / (1 - balance)).
constexpr int kFrontierSteps = 15;
constexpr double kFrontierStep = 0.4;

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

/// The two regrets at the joint optimum, with both forms scaled to unit gain.
constexpr Index kJointRegrets = 9;

/// Each point of the frontier has a score on each form. The bands' contributions follow the last point.
constexpr Index of_score(Index point, int which) { return 11 + 2 * point + which; }

}  // namespace column

/// Measures pairs of forms at the frontier's weights and in the bands of one whole pair, so that their rows compare.
class Statistics {
 public:
  Statistics(const Split& whole, const std::vector<Band>& bands, Weights to_unit_gain) : to_unit_gain_(to_unit_gain) {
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
    const auto [of_first, of_second] = split.regrets(to_unit_gain_);
    row.segment(column::kJointRegrets, 2) << of_first, of_second;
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
  Weights to_unit_gain_;
  std::vector<double> borders_;
};

/// The map is a product of two estimates. Taken from the same draws, their noise would meet and add a bias, so each
/// half's tension is multiplied by the other half's gap.
Vector map_from_halves(const SampledForm& first, const SampledForm& second, const Split& whole) {
  const Split one(half_of(first, 0), half_of(second, 0), whole);
  const Split other(half_of(first, 1), half_of(second, 1), whole);
  return (one.tension().cwiseProduct(other.gap()) + other.tension().cwiseProduct(one.gap())) / 2;
}

void add_estimates(Finding& finding, const Matrix& pseudo, const Split& whole, const Sampling& sampling) {
  const auto ratio_in = [&](column::OfRatio columns, const Ratio& plain) {
    return estimate_of_ratio(pseudo.col(columns.numerator), pseudo.col(columns.denominator), plain, sampling);
  };
  const double rounding = loss_to_rounding(whole.form(0)) + loss_to_rounding(whole.form(1));
  const Estimate index = estimate_of_index(pseudo.col(column::kIndex), rounding, sampling);
  finding.index = index;
  finding.index_pseudo_values = sampling.allowing_for_tails(pseudo.col(column::kIndex));
  finding.relative_index = ratio_in(column::kRelative, whole.relative());
  finding.pattern_index = ratio_in(column::kPattern, whole.pattern());
  finding.pictures_are_noise = finding.plain.index - index.value > index.value;
  for (const int which : {0, 1}) {
    const double regret = pseudo.col(column::kGainLost.at(which).numerator).mean();
    const double gain = pseudo.col(column::kGainLost.at(which).denominator).mean();
    auto& kept = finding.gain_kept.at(which);
    kept = kept && gain > 0 ? std::optional(std::min(1.0, 1 - regret / gain)) : std::nullopt;
  }
  for (Index band = 0; band < std::ssize(finding.bands); ++band) {
    const Vector of_band = pseudo.col(pseudo.cols() - std::ssize(finding.bands) + band);
    finding.band_estimates.push_back(with_skewed_end(estimate_of_index(of_band, rounding, sampling)));
  }
}

/// With hidden tails, intervals miss too often to be shown. They miss by little beside a large conflict, so the verdict
/// stands.
void withhold_intervals(Finding& finding) {
  finding.intervals_withheld = true;
  finding.index = finding.relative_index = finding.pattern_index = finding.joint_estimate = std::nullopt;
  finding.band_estimates.clear();
}

std::vector<FrontierPoint> frontier_of(const Statistics& statistics, const Vector& plain, const Vector& corrected) {
  std::vector<FrontierPoint> frontier;
  for (Index i = 0; i < std::ssize(statistics.weights); ++i) {
    const Weights weights = statistics.weights[i];
    const auto scores_in = [i](const Vector& row) {
      return std::array{row[column::of_score(i, 0)], row[column::of_score(i, 1)]};
    };
    frontier.push_back({.balance = statistics.balances[i],
                        .weight = weights.first / (weights.first + weights.second),
                        .scores = scores_in(plain),
                        .corrected = scores_in(corrected)});
  }
  return frontier;
}

/// One number of a finding, with its pseudo-values if it was sampled.
struct Jackknifed {
  double value;
  Vector pseudo_values;
};

Estimate difference(const Jackknifed& from, const Jackknifed& to) {
  const double value = to.value - from.value;
  const auto reach_of = [](const Vector& values) {
    return values.size() == 0 ? 0 : mean_of(values).high - values.mean();
  };
  // Findings that leave out different groups cannot be paired, and at worst their errors add.
  const double reach = from.pseudo_values.size() == to.pseudo_values.size()
                           ? reach_of(to.pseudo_values - from.pseudo_values)
                           : reach_of(from.pseudo_values) + reach_of(to.pseudo_values);
  return {value, value - reach, value + reach};
}

}  // namespace

std::string to_string(Verdict verdict) {
  constexpr std::array kWords{"conflict", "negligible conflict", "none detected", "too few draws"};
  return kWords.at(static_cast<std::size_t>(verdict));
}

Finding assess(const SampledForm& first, const SampledForm& second, const FindingOptions& options) {
  require_negligible(options.negligible);
  const auto whole = std::make_shared<Split>(first.form(), second.form(), options.solver);
  const std::array forms{first, second};
  const Sampling sampling(forms);
  Finding finding{
      .plain = Incompatibility(whole), .underdetermined = sampling.is_underdetermined, .starved = sampling.is_starved};
  finding.gain_kept = finding.plain.gain_kept;
  finding.bands = bands_of(*whole, resolution_for(first, second), options.most_pictured);
  finding.feature_map = finding.plain.feature_map;

  const std::optional<JointShare> joint = JointShare::of(forms, sampling);
  const Statistics statistics(*whole, finding.bands,
                              joint ? Weights{joint->weights()[0], joint->weights()[1]} : Weights{});
  const Vector plain = statistics.of(*whole);
  Matrix without(std::ssize(sampling.groups), plain.size());
  for (Index k = 0; k < without.rows(); ++k) {
    const int group = sampling.groups[k];
    without.row(k) = statistics.of(Split(without_group(first, group), without_group(second, group), *whole));
  }
  Vector corrected = plain;
  if (without.rows() > 0) {
    Matrix pseudo = without;
    for (Index i = 0; i < plain.size(); ++i) pseudo.col(i) = pseudo_values(plain[i], without.col(i));
    corrected = pseudo.colwise().mean();
    add_estimates(finding, pseudo, *whole, sampling);
    finding.map_from_halves = sampling.is_thin && !finding.underdetermined;
    if (finding.map_from_halves) finding.feature_map = map_from_halves(first, second, *whole);
  }
  finding.frontier = frontier_of(statistics, plain, corrected);
  const Vector bands = corrected.segment(statistics.first_band(), std::ssize(finding.bands));
  finding.corrected_contributions.assign(bands.begin(), bands.end());

  const Ratio relative = whole->relative();
  AllEvidence evidence{.relative = evidence_of(finding.relative_index, relative, sampling),
                       .pattern = evidence_of(finding.pattern_index, whole->pattern(), sampling)};
  if (joint) {
    JointShare::Found found =
        joint->from(plain.segment(column::kJointRegrets, 2), without.middleCols(column::kJointRegrets, 2), sampling);
    finding.joint_share = found.value;
    finding.joint_estimate = found.estimate;
    finding.joint_pseudo_values = std::move(found.pseudo_values);
    evidence.lost_share = found.loss;
  }
  const bool loses_share = evidence.lost_share && evidence.lost_share->estimate.low > evidence.lost_share->rounding;
  if (sampling.says_nothing()) {
    finding.verdict = Verdict::kTooFewDraws;
  } else if (relative.numerator > kRoundingOnly * relative.denominator && whole->is_within_rounding() && !loses_share) {
    finding.verdict = Verdict::kNoneDetected;
    finding.within_rounding = true;
  } else {
    finding.verdict = evidence.verdict(options.negligible, sampling);
  }
  if (sampling.tails == Tails::kHidden && finding.index) withhold_intervals(finding);
  return finding;
}

Change change(const Finding& from, const Finding& to) {
  const auto has_no_number = [](const Finding& finding) {
    return finding.underdetermined || finding.intervals_withheld ||
           (!finding.index && finding.verdict == Verdict::kTooFewDraws);
  };
  if (has_no_number(from) || has_no_number(to)) return {};
  const auto index_of = [](const Finding& finding) {
    return Jackknifed{finding.index ? finding.index->value : finding.plain.index, finding.index_pseudo_values};
  };
  Change result{.index = difference(index_of(from), index_of(to))};
  if (from.joint_share && to.joint_share) {
    result.joint_share =
        difference({*from.joint_share, from.joint_pseudo_values}, {*to.joint_share, to.joint_pseudo_values});
  }
  // Both indices may be rounding alone, which is the same in every group, so that pairing would make it look sure.
  if (from.verdict == Verdict::kNoneDetected && to.verdict == Verdict::kNoneDetected) {
    for (std::optional<Estimate>* one : {&result.index, &result.joint_share}) {
      if (*one) **one = {(*one)->value, std::min((*one)->low, 0.0), std::max((*one)->high, 0.0)};
    }
  }
  return result;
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

// The conflict between sampled forms, with intervals and a verdict.
//
//     const incompat::Matrix G = incompat::Matrix::Random(200, 3);
//     const auto first = incompat::SampledForm::from_draws({.G = G, .y = G.col(0)});
//     const auto second = incompat::SampledForm::from_draws({.G = G, .y = G.col(1)});
//     const incompat::Finding finding = incompat::assess(first, second, {.negligible = 0.05});
//     const std::string verdict = incompat::to_string(finding.verdict);  // "conflict"
//     const double at_least = finding.index ? finding.index->low : finding.plain.index;
#pragma once

#include "incompat/analysis/incompatibility.hpp"
#include "incompat/forms/sampled_form.hpp"

namespace incompat {

/// A value with its sampling bias removed, and a 95% interval. The value of an index may be slightly negative.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

enum class Verdict : std::uint8_t { kConflict, kNegligible, kNoneDetected, kTooFewDraws };

/// "conflict", "negligible conflict", "none detected" or "too few draws".
[[nodiscard]] std::string to_string(Verdict verdict);

/// The best that one attribution can do on both metrics, for one weight.
struct FrontierPoint {
  double balance = 0;  ///< the first metric's weight, after both are scaled to equal trace
  double weight = 0;   ///< its weight on the forms as given, for Incompatibility::best_attribution
  std::array<double, 2> scores{};
  std::array<double, 2> corrected{};  ///< without the optimism of scoring on the draws that were fitted
};

struct FindingOptions {
  /// A conflict is negligible when its relative and pattern indices are under this, and its joint share within it of 1.
  double negligible = 0.02;
  Solver solver = Solver::kAutomatic;

  /// Past this many bands, only those with at least 1 / this of the index get a picture. When empty, all do.
  std::optional<Index> most_pictured{};
};

/// A pair's incompatibility as far as the draws support it. The index of sampled forms is biased upward, so
/// compatible metrics look incompatible. A jackknife over groups of draws removes that bias and gives the intervals;
/// a ratio has its two parts corrected apart, and Fieller's interval.
struct Finding {
  Incompatibility plain;

  /// Empty when nothing was sampled, when a form's draws fill a single group, or when they are withheld. Where `index`
  /// is given, a ratio that is empty is undefined: the draws cannot tell the gain that it divides by from 0, and its
  /// plain value is noise.
  std::optional<Estimate> index{};
  std::optional<Estimate> relative_index{};
  std::optional<Estimate> pattern_index{};
  std::array<std::optional<double>, 2> gain_kept{};

  bool underdetermined = false;
  Verdict verdict = Verdict::kNoneDetected;

  std::vector<Band> bands{};                      ///< at the resolution that the draws allow
  std::vector<double> corrected_contributions{};  ///< one for each band
  std::vector<FrontierPoint> frontier{};

  /// The plain map, unless an exact A meets fewer than 5 d draws. Then each entry would be biased like the index, so
  /// the map is built from two independent halves of the draws, and sums to the index only on average.
  Vector feature_map{};
  bool map_from_halves = false;
  bool pictures_are_noise = false;  ///< the bias exceeds what is left after removing it

  bool starved = false;             ///< underdetermined because few draws count, and not for their number
  bool within_rounding = false;     ///< the rounding of the model's outputs could cause all of the conflict
  bool intervals_withheld = false;  ///< rare draws that the sample lacks could outweigh all that it has

  /// The joint share without its sampling bias. It is empty where the plain one is, and where the draws are too few or
  /// cannot tell a gain from 0.
  std::optional<double> joint_share{};
  std::optional<Estimate> joint_estimate{};

  std::vector<Estimate> band_estimates{};  ///< of each band's contribution; none where `index` is empty

  /// The jackknife's pseudo-values, one for each group of draws. `change` pairs two findings by them.
  Vector index_pseudo_values{};
  Vector joint_pseudo_values{};
};

/// What a pair gained between two settings. An interval has no width where nothing was sampled, and is empty where
/// either finding has no number that can be trusted.
struct Change {
  std::optional<Estimate> index{};
  std::optional<Estimate> joint_share{};
};

/// `to` minus `from`. The intervals are paired by groups of draws, so noise that the two share cancels.
[[nodiscard]] Change change(const Finding& from, const Finding& to);

[[nodiscard]] Finding assess(const SampledForm& first, const SampledForm& second, const FindingOptions& options = {});

/// Estimates a form's minimum without its sampling bias. The result is empty for an exact form, for draws in a single
/// group, and for draws with tails so heavy that no interval would hold.
[[nodiscard]] std::optional<Estimate> estimate_minimum(const SampledForm& form);

}  // namespace incompat

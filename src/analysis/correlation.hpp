/// Scores that are the correlation of an attribution's sum over a set with that set's effect.
///
/// A correlation is a least-squares fit with a free offset and a free positive scale. With (A, b, c) the form of the
/// centred draws,
///
///     rho(phi) = b' phi / sqrt(phi' A phi * c),
///
/// whose best is sqrt(gain / c), at the form's optimum. An attribution's share of that best is its cosine with the
/// optimum in the metric A. All vectors here are on the features that are not inert.
#pragma once

#include "forms/linalg.hpp"
#include "incompat/analysis/correlation_draws.hpp"
#include "incompat/analysis/finding.hpp"

namespace incompat::detail {

/// Whether a score's best stands clear of its floor.
enum class Signal : std::uint8_t { kClear, kNone, kTooFewDraws };

/// One attribution's correlation.
struct CorrelationValue {
  enum class Lack : std::uint8_t { kNothing, kEffectsAreEven, kSumsAreEven };

  Lack lack = Lack::kNothing;
  double value = 0;
  Vector pseudo_values{};  ///< the jackknife's; empty where every set was run
};

/// `sums` has the attribution's sum over each set, with a rounding error of `rounding_of_sums`.
[[nodiscard]] CorrelationValue correlation_of(const CorrelationDraws& draws, const Order& active, const Vector& sums,
                                              double rounding_of_sums);

/// The best of a correlation.
class Correlation {
 public:
  /// `input_has_effect` says whether removing every feature moves the output.
  Correlation(const CorrelationDraws& draws, const Order& active, bool input_has_effect);

  [[nodiscard]] Signal signal() const { return signal_; }

  /// The best on these draws, but never above its own interval, which it leaves when the optimum fits much noise.
  [[nodiscard]] double best() const { return best_; }
  [[nodiscard]] const std::optional<Estimate>& estimate() const { return estimate_; }
  [[nodiscard]] bool is_sampled() const { return is_sampled_; }

  /// Returns the form, scaled to a gain of 1. This and the members below need a clear signal.
  [[nodiscard]] const SampledForm& form() const { return form_.value(); }

  /// Whether A is a multiple of the centring matrix but for sampling, so that cosines are correlations across features.
  [[nodiscard]] bool is_isotropic() const { return is_isotropic_; }

  /// Whether the optimum is more noise than signal.
  [[nodiscard]] bool is_noisy() const { return is_noisy_; }

  /// The factor by which an interval from these draws must be wider than the jackknife says.
  [[nodiscard]] double widening() const { return widening_; }

 private:
  void estimate_best(const SampledForm& form);

  Signal signal_ = Signal::kClear;
  double best_ = 0;
  double widening_ = 1;
  std::optional<Estimate> estimate_;
  std::optional<SampledForm> form_;
  bool is_sampled_;
  bool is_isotropic_ = false;
  bool is_noisy_ = false;
};

/// What one attribution can keep of two correlations.
struct CorrelationPair {
  double joint_share = 0;
  std::optional<Estimate> estimate{};
  Vector attribution{};                           ///< reaches the joint share
  std::vector<std::array<double, 2>> frontier{};  ///< in shares, from the second's best to the first's
};

/// Both correlations need a clear signal. The result is empty where the draws are too few.
[[nodiscard]] std::optional<CorrelationPair> correlate(const Correlation& first, const Correlation& second);

/// The cosine between an attribution and a form's optimum, in the metric A; 0 where either has no length.
[[nodiscard]] double cosine_with_optimum(const QuadraticForm& form, const Vector& attribution);

}  // namespace incompat::detail

/// The statistics that several scores use.
#pragma once

#include "forms/linalg.hpp"
#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// Returns the features by descending value. Ties are shuffled with `stream`.
[[nodiscard]] Order descending_order(const Vector& values, std::uint64_t stream);

/// Divides by the largest magnitude, unless that is 0.
[[nodiscard]] Vector scaled_by_max(const Vector& values);

/// Returns the entropy, in nats, of masses that sum to 1.
[[nodiscard]] double entropy_of(const Vector& masses);

/// These return nothing if either side is constant up to rounding.
[[nodiscard]] std::optional<double> pearson(const Vector& one, const Vector& other);
[[nodiscard]] std::optional<double> spearman(const Vector& one, const Vector& other);

/// The counts of pairs from which Kendall's tau is made.
struct PairCounts {
  double concordant = 0;
  double discordant = 0;
  double tied_in_first = 0;
  double tied_in_second = 0;
  double tied_in_both = 0;
  double all = 0;
};

[[nodiscard]] PairCounts count_pairs(const Vector& one, const Vector& other);

/// Returns a bound on the rounding error of any sum over a subset of these values.
[[nodiscard]] inline double rounding_of_sums(const Vector& values) { return 256 * kFloat64 * values.cwiseAbs().sum(); }

/// Returns the correlation of the attribution's sums over the drawn sets with their effects, or why there is none.
[[nodiscard]] Score score_of_correlation(const CorrelationDraws& draws, const Order& active, const Vector& attribution);

/// These reduce one value for each draw to a score with jackknife pseudo-values.
[[nodiscard]] Score mean_over_draws(const Vector& values);
[[nodiscard]] Score max_over_draws(const Vector& values);

}  // namespace incompat::detail

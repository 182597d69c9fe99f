/// What the built-in metrics and scores share. To add one, write a file with a function that returns a Metric or a
/// ScoreKind, and add its line to metrics.def or scores.def.
#pragma once

#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "methods/common.hpp"
#include "methods/pooling.hpp"
#include "metrics/running.hpp"
#include "support/limits.hpp"

namespace incompat::detail {

/// A score whose `samples` are "auto" takes so many where no report settles them.
inline constexpr Index kUsualSamples = 1024;

/// The correlation of the attribution's sums over the sets with their effects, or why there is none.
[[nodiscard]] Score score_of_correlation(const CorrelationDraws& draws, const Order& active, const Vector& attribution);

/// Two sums over sets of these values that are closer than this are equal but for rounding.
[[nodiscard]] inline double rounding_of_sums(const Vector& values) { return 256 * kFloat64 * values.cwiseAbs().sum(); }

/// The pseudo-values of a mean over draws.
[[nodiscard]] Vector pseudo_values_of_mean(const Vector& of_draws);

[[nodiscard]] double work_of_draws(const Probe& probe, const Options& options);

/// `samples`, which may be "all" where masks can be enumerated; and `matrix`.
[[nodiscard]] Option samples_option(bool can_enumerate);
[[nodiscard]] Option matrix_option();

/// Settles `matrix`: A is exact when fewer than five independent rows for each feature would make it mostly noise.
[[nodiscard]] bool uses_exact_matrix(Options& options, Index rows, Index features);
void require_rows_fit(const Options& options, Index rows, Index features);

[[nodiscard]] Option reference_option();
[[nodiscard]] MethodChoice automatic_reference(bool has_gradients);

/// The `reference` option's value. An automatic one is recorded, with a notice if it is the fallback.
[[nodiscard]] Reference settled_reference(Probe& probe, Options& options);
[[nodiscard]] double work_of_reference(const Probe& probe, const Options& options);

}  // namespace incompat::detail

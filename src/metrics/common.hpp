/// What the built-in metrics and scores share. To add one, write a file with a function that returns a Metric or a
/// ScoreKind, and add its line to metrics.def or scores.def.
#pragma once

#include "attribution/common.hpp"
#include "attribution/pooling.hpp"
#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "metrics/running.hpp"
#include "support/limits.hpp"

namespace incompat::detail {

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

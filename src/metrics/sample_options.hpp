/// The options `samples` and `matrix`, which say how a metric is estimated from draws.
#pragma once

#include "incompat/options.hpp"
#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// The number of draws that "auto" means outside a report.
inline constexpr Index kDefaultSamples = 1024;

/// Declares `samples`. With `can_enumerate` it also takes "all", which runs every mask.
[[nodiscard]] Option samples_option(bool can_enumerate);

/// Returns the options with `samples` settled, if they have it and it is "auto".
[[nodiscard]] Options with_draws(Options options, Index samples);

/// Estimates one pass for each draw.
[[nodiscard]] double work_of_draws(const Probe& probe, const Options& options);

/// Declares `matrix`, which says whether the form's A is estimated from the draws or is their exact expectation.
[[nodiscard]] Option matrix_option();

/// Settles `matrix`. A is exact below five independent rows for each feature, where an estimate would be mostly noise.
[[nodiscard]] bool uses_exact_matrix(Options& options, Index rows, Index features);
void require_rows_fit(const Options& options, Index rows, Index features);

}  // namespace incompat::detail

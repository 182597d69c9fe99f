#pragma once

#include <span>

#include "incompat/analysis/finding.hpp"

namespace incompat::detail {

/// The groups in which any of the forms has draws. Empty when none is sampled, or when one has a single group.
[[nodiscard]] std::vector<int> groups_to_leave_out(std::span<const SampledForm> forms);

/// K values whose mean is the corrected statistic, and whose spread is that of K independent estimates.
[[nodiscard]] Vector pseudo_values(double whole, const Vector& without_each);

/// The mean, with Student's interval.
[[nodiscard]] Estimate mean_of(const Vector& values);

/// Stretches an interval about its value by this factor.
[[nodiscard]] Estimate widened(const Estimate& estimate, double factor);

/// The ratio of two means that is known to lie in [0, 1], with Fieller's interval. That is all of [0, 1] when the
/// denominator cannot be told from 0.
[[nodiscard]] Estimate ratio_of(const Vector& numerator, const Vector& denominator);

}  // namespace incompat::detail

/// Checks that the outputs on a method's masks carry a signal: they must differ by more than rounding error, and on
/// enough of the masks.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Two outputs count as different when they are more than this many rounding errors apart.
inline constexpr double kRoundingMargin = 8;

/// Returns the smallest change in the output that counts as an effect, given the outputs' rounding error.
[[nodiscard]] double smallest_effect(Probe& probe, double rounding);

/// Returns whether so few trials had an effect that a fit to them is unreliable. Having none is fine when the input's
/// output equals the baseline's, since the model may then be constant.
[[nodiscard]] bool too_few_effects(Probe& probe, Index with_effect, Index trials);

/// Returns whether the outputs are equal up to rounding, and warns unless they are exactly equal. A method that
/// measures all effects from one output passes it as `anchor`, which then replaces the mean in the scatter.
[[nodiscard]] bool outputs_are_flat(Probe& probe, const std::string& method, const Vector& outputs,
                                    std::optional<double> anchor = {});

/// These check whether almost all the outputs on random masks equal their median. A mean over the masks is then only
/// noisy, but a regression hands the few effects to the wrong features, so it is refused.
void warn_if_few_moved(Probe& probe, const std::string& method, const Vector& outputs);
void require_enough_moved(Probe& probe, const std::string& method, const Vector& outputs);

/// Warns if a mean over masks has too few informative ones (neither empty nor full) for the cells.
void warn_if_few_masks(Probe& probe, const std::string& method, Index masks, Index cells);

/// Returns a regression's option `samples`, after raising a default that is too small for the cells.
Index settle_regression_masks(Options& options, Index cells);

/// Refuses a regression that has too few informative masks for the cells, or is rank-deficient (not `determined`).
void require_enough_masks(const std::string& method, Index masks, Index cells, bool determined = true);

}  // namespace incompat::detail

/// Whether a model's outputs on some masks can carry an attribution: they must differ by more than rounding, and on
/// enough of the masks.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Two values that are this many rounding errors apart differ in truth.
inline constexpr double kClearOfRounding = 8;

/// The least change in the output that counts as an effect, among values with this rounding error.
[[nodiscard]] double least_effect(Probe& probe, double rounding);

/// Whether so few of some trials had an effect that what is fitted to them is chance. None at all is too few only if
/// the input's output differs from the baseline's.
[[nodiscard]] bool are_too_few(Probe& probe, Index with_effect, Index trials);

/// Whether the outputs are all equal but for rounding, so that the attribution is flat. If they are not exactly equal,
/// a warning says so. Their scatter is taken about `anchor`, if all effects are measured from one output.
[[nodiscard]] bool are_flat(Probe& probe, const std::string& method, const Vector& outputs,
                            std::optional<double> anchor = {});

/// Warns if hardly any of the outputs on random masks differs from the usual one.
void warn_if_few_moved(Probe& probe, const std::string& method, const Vector& outputs);

/// Warns if the masks that count, which are not empty or full, are too few for the cells. `determined` is false if a
/// regression has found that they leave some cells undecided.
void warn_if_few_masks(Probe& probe, const std::string& method, Index masks, Index cells, bool determined = true);

}  // namespace incompat::detail

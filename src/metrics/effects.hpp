/// What the probe knows about a form whose targets are changes in the model's output, and the draws do not show.
#pragma once

#include "incompat/forms/sampled_form.hpp"
#include "incompat/probe/probe.hpp"
#include "sampling/mask_law.hpp"

namespace incompat::detail {

/// The form with the rounding error of its targets, and marked as starved if hardly any draw had an effect although
/// the features do have one.
[[nodiscard]] SampledForm with_effects_judged(Probe& probe, const SampledForm& form, double rounding);

/// The form of masks drawn from a law. It is starved if they leave out a direction that the law has, as when some
/// feature was never drawn.
[[nodiscard]] SampledForm form_of_masks(BitRows masks, Vector effects, const MaskLaw& law);

}  // namespace incompat::detail

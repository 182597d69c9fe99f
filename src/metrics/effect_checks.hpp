/// Checks a form whose targets are changes in the model's output. Such a form is marked as starved when its draws carry
/// too little information to estimate it.
#pragma once

#include "incompat/forms/sampled_form.hpp"
#include "incompat/probe/probe.hpp"
#include "sampling/mask_law.hpp"

namespace incompat::detail {

/// Attaches the targets' rounding error to the form, and marks it as starved if almost no draw had an effect.
[[nodiscard]] SampledForm with_effects_checked(Probe& probe, const SampledForm& form, double rounding);

/// Makes the form of masks drawn from `law`, and marks it as starved if they span fewer directions than the law does,
/// as when some feature was never drawn.
[[nodiscard]] SampledForm form_of_masks(BitRows masks, Vector effects, const MaskLaw& law);

}  // namespace incompat::detail

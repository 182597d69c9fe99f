#include "metrics/effects.hpp"

#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "methods/evidence.hpp"

namespace incompat::detail {

SampledForm with_effects_judged(Probe& probe, const SampledForm& form, double rounding) {
  SampledForm result = form.with_rounding(rounding);
  if (form.sample() == nullptr) return result;
  // The jackknife sees groups, and so it is groups with an effect that are counted.
  const Sample::Facts& facts = form.sample()->facts();
  const Eigen::ArrayXd floors = std::pow(least_effect(probe, rounding), 2) * facts.group_weights.array();
  const Index moved = (facts.group_squares.array() > floors).count();
  return are_too_few(probe, moved, groups_in(form)) ? result.marked_starved() : result;
}

SampledForm form_of_masks(BitRows masks, Vector effects, const MaskLaw& law) {
  const Index d = masks.columns();
  SampledForm form = SampledForm::from_masks(std::move(masks), std::move(effects));
  const Index seen = form.form().rank().value_or(d);
  if (seen == d || form.underdetermined()) return form;
  return seen < structured_curvature(law.second_moment(), d)->rank().value_or(seen) ? form.marked_starved() : form;
}

}  // namespace incompat::detail

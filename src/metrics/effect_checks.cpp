#include "metrics/effect_checks.hpp"

#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "methods/signal_checks.hpp"

namespace incompat::detail {

SampledForm with_effects_checked(Probe& probe, const SampledForm& form, double rounding) {
  SampledForm result = form.with_rounding(rounding);
  if (form.sample() == nullptr) return result;
  // The jackknife works on groups of draws, so this counts the groups that had an effect.
  const Sample::Facts& facts = form.sample()->facts();
  const Eigen::ArrayXd thresholds = std::pow(smallest_effect(probe, rounding), 2) * facts.group_weights.array();
  const Index moved = (facts.group_squares.array() > thresholds).count();
  return too_few_effects(probe, moved, groups_in(form)) ? result.marked_starved() : result;
}

SampledForm form_of_masks(BitRows masks, Vector effects, const MaskLaw& law) {
  const Index d = masks.columns();
  SampledForm form = SampledForm::from_masks(std::move(masks), std::move(effects));
  const Index rank = form.form().rank().value_or(d);
  if (rank == d || form.underdetermined()) return form;
  return rank < structured_curvature(law.second_moment(), d)->rank().value_or(rank) ? form.marked_starved() : form;
}

}  // namespace incompat::detail

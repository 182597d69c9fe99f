// Deletion and insertion infidelity: how well an attribution's sum over a set of features predicts the effect of
// removing that set, or of keeping only that set.
#include "metrics/built_in.hpp"
#include "metrics/mask_draws.hpp"

namespace incompat::detail {
namespace {

/// Makes the form of masks drawn from `law`, and marks it as starved if they span fewer directions than the law does,
/// as when some feature was never drawn.
SampledForm form_of_masks(BitRows masks, Vector effects, const MaskLaw& law) {
  const Index d = masks.columns();
  SampledForm form = SampledForm::from_masks(std::move(masks), std::move(effects));
  const Index rank = form.form().rank().value_or(d);
  if (rank == d || form.underdetermined()) return form;
  return rank < structured_curvature(law.second_moment(), d)->rank().value_or(rank) ? form.marked_starved() : form;
}

SampledForm run_mask_infidelity(Probe& probe, Options& options, const MaskAction& action) {
  const auto law = law_for(probe, options);
  if (options.is("samples", "all")) {
    const MaskDraws all = draw_masks(probe, options, *law, action);
    options.settle("matrix", "exact");
    return QuadraticForm::from_rows(all.sets.dense(), all.effects, all.weights);
  }
  const Index d = probe.features().count();
  const bool exact = uses_exact_matrix(options, options.count("samples"), d);
  const auto A = exact ? structured_curvature(law->second_moment(), d) : nullptr;
  MaskDraws draws = draw_masks(probe, options, *law, action);
  if (!exact) return form_of_masks(std::move(draws.sets), draws.effects, *law);

  GroupSums sums(d, law->mean());
  for (Index i = 0; i < draws.sets.rows(); ++i) {
    const Index group = sums.count(i, draws.effects[i]);
    draws.sets.for_each_one(i, [&](Index feature) {
      sums.cross(feature, group) += draws.effects[i];
      sums.rows(feature, group) += 1;
    });
  }
  return with_known_matrix(A, std::move(sums));
}

void set_rate(Options& options, const OptionValue& rate) {
  options.set("k", "off");
  options.set("patch", "off");
  options.set("p", rate);
}

Metric infidelity_metric(std::string name, std::string summary, const MaskAction& action) {
  std::vector<Option> options = mask_options();
  options.push_back(matrix_option());
  return {.about = {std::move(name), std::move(summary), std::move(options)},
          .work = work_of_draws,
          .run = [action](Probe& probe, Options& given) { return run_mask_infidelity(probe, given, action); },
          .set_rate = set_rate,
          .targets_are_effects = true};
}

}  // namespace

Metric deletion_infidelity_metric() {
  return infidelity_metric("deletion_infidelity", "error in predicting the drop when a set of features is removed",
                           kDeleting);
}

Metric insertion_infidelity_metric() {
  return infidelity_metric("insertion_infidelity", "error in predicting the rise when a set is added to the baseline",
                           kInserting);
}

}  // namespace incompat::detail

// The two scores of context attribution: the top-k drop, and the linear datamodeling score.
#include "probe/rounding.hpp"
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

RankingTerms top_k_drop(const Probe& probe, Options& options) {
  const Index d = probe.features().count();
  RankingTerms terms{.weights = Vector::Zero(d + 1),
                     .removes = true,
                     .baseline = baseline_in(options),
                     .breaks_ties = options.is("ties", "random")};
  terms.weights[0] = 1;
  terms.weights[std::min(d, options.count("k"))] = -1;
  return terms;
}

/// Outputs within a few rounding errors of the lowest in their tie share its rank. If each only had to be near the one
/// before it, the ties of a coarse type would run together.
Vector ranks_of_outputs(const Probe& probe, Vector outputs) {
  constexpr double kErrorsInTie = 4;
  const double spread = Vector(outputs.array() - outputs.mean()).stableNorm() / std::sqrt(outputs.size());
  if (spread <= kErrorsInTie * rounding_in(probe, outputs)) return Vector::Zero(outputs.size());
  double lowest = 0;
  double end_of_tie = -HUGE_VAL;
  for (const Index i : descending_order(-outputs)) {
    if (outputs[i] > end_of_tie) {
      lowest = outputs[i];
      end_of_tie = lowest + kErrorsInTie * rounding_in(probe, Vector::Constant(1, lowest));
    }
    outputs[i] = lowest;
  }
  return ranks_of(outputs);
}

/// The masks have a stream of their own, so no method has been fitted to them. If all masks are as few as the draws,
/// each is taken once.
CorrelationDraws lds_draws(Probe& probe, Options& options) {
  options.settle("samples", kDefaultSamples);
  const Index d = probe.features().count();
  const Index count = options.count("samples");
  require(count * d <= limits::kArrayElements,
          "lds: {} draws of {} features are past the limit on an array. Use fewer.", count, d);
  const bool takes_all = std::exp2(static_cast<double>(d)) <= static_cast<double>(count);
  BitRows kept = takes_all ? all_masks(d) : BitRows(count, d);
  for (Index i = 0; !takes_all && i < count; ++i) Random(stream_for(probe, options), i).bernoulli(kept, i, 0.5);
  Vector ranks = ranks_of_outputs(probe, probe.values(kept, probe.features()));
  Vector weights = Vector::Ones(takes_all ? kept.rows() : 0);
  return {.sets = std::move(kept),
          .effects = std::move(ranks),
          .weights = std::move(weights),
          .is_exchangeable = true,
          .ranks_sums = true};
}

}  // namespace

std::vector<ScoreKind> context_scores() {
  const auto masks_of_lds = [](const Probe& probe, const Options& options, const MethodChoice* method) {
    return std::min(pass_per_sample(probe, options, method), std::exp2(static_cast<double>(probe.features().count())));
  };
  return {{.about = {"top_k_drop",
                     "the drop in the output when the k highest features are removed",
                     {count_option("k", 1, "features; all of them if there are fewer"), baseline_option(),
                      ties_option(), seed_option()}},
           .work = [](const Probe&, const Options&, const MethodChoice*) { return 1.0; },
           .terms = top_k_drop,
           .family = Family::kFaithfulness,
           .paper = "Cohen-Wang et al., 2024"},
          {.about = {"lds",
                     "rank correlation of a set's attribution with the output on keeping only that set",
                     {count_option("samples", "auto", "sets, each with half of the features on average", 3),
                      seed_option()}},
           .work = masks_of_lds,
           .draws = lds_draws,
           .work_key = key_of_options,
           .family = Family::kFaithfulness,
           .paper = "Park et al., 2023; Cohen-Wang et al., 2024"}};
}

}  // namespace incompat::detail

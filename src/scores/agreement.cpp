// Agreement with a ground-truth attribution, such as a linear model's weights. Features are ranked by absolute value.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

const Vector& truth_for(Probe& probe, const Options& options) {
  return remembered(probe, "truth " + options.text("reference"), [&] {
    const Reference reference = Reference::in(probe, options);
    applies_if(!reference.method || lack_of(reference.method->entry->about.needs, probe.abilities()) == Lack::kNothing,
               "the model cannot give {}, which stands for the truth; name a file as :reference",
               options.text("reference"));
    return reference.attribution(probe);
  });
}

/// An attribution and its truth, on the features that are compared.
struct BesideTruth {
  Vector values;
  Vector truth;
};

/// Leaves out the inert features that the truth gives 0. Where it has a value for one, as the gradient does, a map can
/// be right or wrong about it.
BesideTruth beside_truth(Probe& probe, const Options& options, const Vector& values) {
  const Vector& truth = truth_for(probe, options);
  Order compared = indices_below(truth.size());
  if (skips_inert(options)) {
    const Vector is_active = indicator_of(probe.active(probe.features()), truth.size());
    std::erase_if(compared, [&](Index feature) { return is_active[feature] == 0 && truth[feature] == 0; });
  }
  applies_if(!compared.empty(), "the input equals the baseline, and the truth is 0 everywhere");
  return {values(compared), truth(compared)};
}

/// What a feature must match in the truth, besides being in the top k of both.
struct MustMatch {
  bool rank = false;
  bool sign = false;
};

double fraction_matching(Probe& probe, const Options& options, const Vector& attribution, MustMatch must_match) {
  const auto [values, truth] = beside_truth(probe, options, attribution);
  const Order ours = descending_order(values.cwiseAbs(), probe.stream("agreement"));
  const Order theirs = descending_order(truth.cwiseAbs(), probe.stream("agreement"));
  Order true_rank(truth.size());
  for (Index rank = 0; rank < truth.size(); ++rank) true_rank[theirs[rank]] = rank;
  const Index k = std::lround(std::ceil(options.number("fraction") * static_cast<double>(values.size())));
  // A feature matches in every top set that is large enough to hold it on both sides.
  Vector new_matches = Vector::Zero(k);
  for (Index rank = 0; rank < k; ++rank) {
    const Index feature = ours[rank];
    const bool rank_matches = must_match.rank ? true_rank[feature] == rank : true_rank[feature] < k;
    if (rank_matches && (!must_match.sign || values.cwiseSign()[feature] == truth.cwiseSign()[feature]))
      new_matches[std::max(rank, true_rank[feature])] += 1;
  }
  Vector fractions(k);
  double matches = 0;
  for (Index size = 1; size <= k; ++size) {
    matches += new_matches[size - 1];
    fractions[size - 1] = matches / static_cast<double>(size);
  }
  if (k == 1 || options.is("sets", "last")) return fractions[k - 1];
  return (fractions.sum() - (fractions[0] + fractions[k - 1]) / 2) / static_cast<double>(k - 1);
}

Score rank_correlation(Probe& probe, Options& options, const Scored& scored) {
  const auto [values, truth] = beside_truth(probe, options, *scored.attribution);
  const auto value = spearman(values.cwiseAbs(), truth.cwiseAbs());
  return value ? Score{.value = value} : Score{.reason = "the attribution or the truth has one size everywhere"};
}

Score pairwise_rank_agreement(Probe& probe, Options& options, const Scored& scored) {
  const auto [values, truth] = beside_truth(probe, options, *scored.attribution);
  const PairCounts pairs = count_pairs(values.cwiseAbs(), truth.cwiseAbs());
  applies_if(pairs.all > 0, "one feature makes no pair");
  return {.value = (pairs.concordant + pairs.tied_in_both) / pairs.all};
}

ScoreKind agreement_score(About about, decltype(ScoreKind::run) run) {
  about.options.push_back(
      text_option("reference", "gradient", "the truth: a file or a method", Option::Type::kReference));
  about.options.push_back(inert_option());
  about.revision = 2;
  return {.about = std::move(about),
          .work = no_passes,
          .run = std::move(run),
          .optimum = truth_for,
          .family = Family::kFaithfulness,
          .paper = "Krishna et al., 2022; Agarwal et al., 2022"};
}

ScoreKind top_agreement_score(std::string name, std::string summary, MustMatch must_match) {
  return agreement_score(
      {std::move(name),
       std::move(summary),
       {number_option("fraction", 0.25, "of the features that are the largest", 1e-9, 1),
        word_option("sets", {"last", "area"}, "area is that under the shares of all top sets up to it")}},
      [must_match](Probe& probe, Options& options, const Scored& scored) {
        return Score{.value = fraction_matching(probe, options, *scored.attribution, must_match)};
      });
}

}  // namespace

std::vector<ScoreKind> agreement_scores() {
  return {
      top_agreement_score("feature_agreement", "the share of the largest features that are so in the truth (FA)", {}),
      top_agreement_score("rank_agreement", "and with the same rank (RA)", {.rank = true}),
      top_agreement_score("sign_agreement", "or with the same sign (SA)", {.sign = true}),
      top_agreement_score("signed_rank_agreement", "or with both (SRA)", {.rank = true, .sign = true}),
      agreement_score({"rank_correlation", "Spearman's correlation of the sizes with the truth's (RC)"},
                      rank_correlation),
      agreement_score(
          {"pairwise_rank_agreement", "the share of pairs of features whose sizes are in the truth's order (PRA)"},
          pairwise_rank_agreement)};
}

}  // namespace incompat::detail

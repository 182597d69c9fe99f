// Agreement with a true attribution, such as a linear model's weights. Ranks are those of absolute values.
#include "scores/scoring.hpp"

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

/// What must be alike, besides being among the largest in both.
struct Demands {
  bool rank = false;
  bool sign = false;
};

double share_alike(Probe& probe, const Options& options, const Vector& values, Demands demands) {
  const Vector& truth = truth_for(probe, options);
  const Order ours = falling_order(values.cwiseAbs(), probe.stream("agreement"));
  const Order theirs = falling_order(truth.cwiseAbs(), probe.stream("agreement"));
  Order true_place(truth.size());
  for (Index place = 0; place < truth.size(); ++place) true_place[theirs[place]] = place;
  const Index k = std::lround(std::ceil(options.number("fraction") * static_cast<double>(values.size())));
  double alike = 0;
  for (Index place = 0; place < k; ++place) {
    const Index feature = ours[place];
    const bool has_place = demands.rank ? true_place[feature] == place : true_place[feature] < k;
    if (has_place && (!demands.sign || values.cwiseSign()[feature] == truth.cwiseSign()[feature])) alike += 1;
  }
  return alike / static_cast<double>(k);
}

ScoreKind agreement_score(About about, decltype(ScoreKind::run) run) {
  about.options.push_back(
      text_option("reference", "gradient", "the truth: a file or a method", Option::Type::kReference));
  return {.about = std::move(about),
          .work = no_passes,
          .run = std::move(run),
          .optimum = [](Probe& probe, Options& options) { return truth_for(probe, options); },
          .family = Family::kFaithfulness,
          .paper = "Krishna et al., 2022; Agarwal et al., 2022"};
}

ScoreKind top_agreement_score(std::string name, std::string summary, Demands demands) {
  return agreement_score({std::move(name),
                          std::move(summary),
                          {number_option("fraction", 0.25, "of the features that are the largest", 1e-9, 1)}},
                         [demands](Probe& probe, Options& options, const Scored& scored) {
                           return Score{.value = share_alike(probe, options, *scored.attribution, demands)};
                         });
}

}  // namespace

ScoreKind feature_agreement_score() {
  return top_agreement_score("feature_agreement", "the share of the largest features that are so in the truth (FA)",
                             {});
}

ScoreKind rank_agreement_score() {
  return top_agreement_score("rank_agreement", "and with the same rank (RA)", {.rank = true});
}

ScoreKind sign_agreement_score() {
  return top_agreement_score("sign_agreement", "or with the same sign (SA)", {.sign = true});
}

ScoreKind signed_rank_agreement_score() {
  return top_agreement_score("signed_rank_agreement", "or with both (SRA)", {.rank = true, .sign = true});
}

ScoreKind rank_correlation_score() {
  return agreement_score(
      {"rank_correlation", "Spearman's correlation of the sizes with the truth's (RC)"},
      [](Probe& probe, Options& options, const Scored& scored) {
        const auto value = spearman(scored.attribution->cwiseAbs(), truth_for(probe, options).cwiseAbs());
        return value ? Score{.value = value} : Score{.reason = "the attribution or the truth has one size everywhere"};
      });
}

ScoreKind pairwise_rank_agreement_score() {
  return agreement_score(
      {"pairwise_rank_agreement", "the share of pairs of features whose sizes are in the truth's order (PRA)"},
      [](Probe& probe, Options& options, const Scored& scored) {
        const PairCounts pairs = pairs_in(scored.attribution->cwiseAbs(), truth_for(probe, options).cwiseAbs());
        applies_if(pairs.all > 0, "one feature makes no pair");
        return Score{.value = (pairs.alike + pairs.tied_in_both) / pairs.all};
      });
}

}  // namespace incompat::detail

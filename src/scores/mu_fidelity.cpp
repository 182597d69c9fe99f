// MuFidelity: the correlation between an attribution's sum over a random set and the drop on removing that set.
#include "analysis/correlation.hpp"
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

/// Returns the highest correlation that any attribution can reach, which is sqrt(gain / c) of the centred form.
double ceiling_of(const CorrelationDraws& draws) {
  if (draws.sets.rows() <= draws.sets.columns()) return 1;
  Matrix G = draws.sets.dense();
  G.rowwise() -= G.colwise().mean().eval();
  const QuadraticForm form =
      QuadraticForm::from_rows(G, Vector(draws.effects.array() - draws.effects.mean()).stableNormalized());
  return std::min(1.0, std::sqrt(form.gain() / form.c()));
}

CorrelationDraws draws_on(Probe& probe, const Options& options, const Features& cells) {
  const double fraction = options.number("fraction");
  const std::uint64_t stream = stream_for(probe, options);
  require(
      options.count("samples") <= cells.count() || options.count("samples") * cells.count() <= limits::kArrayElements,
      "mu_fidelity: so many draws of {} features are past the limit on an array. Use fewer.", cells.count());
  BitRows sets(options.count("samples"), cells.count());
  for (Index i = 0; i < sets.rows(); ++i) {
    if (options.is("sets", "exact")) {
      Random(stream, i).subset(sets, i, std::max<Index>(1, std::lround(fraction * static_cast<double>(cells.count()))));
    } else {
      Random(stream, i).bernoulli(sets, i, fraction);
    }
  }
  const Reading reading = options.is("output", "auto") ? Reading::kChosen : Reading::kProbability;
  const Vector outputs = probe.values(sets.flipped(), cells, reading);
  return {.sets = std::move(sets),
          .effects = output_at_input(probe, reading) - outputs.array(),
          .rounding = reading == Reading::kChosen ? rounding_in(probe, outputs) : probe.rounding(reading),
          .is_exchangeable = true};
}

/// Spearman's correlation is Pearson's of the ranks. Values that are equal but for rounding share a rank.
void use_ranks(CorrelationDraws draws, const Vector& attribution, Score& score) {
  // Near-ties merge transitively, so with coarse outputs the tolerance must stay below the typical gap between values.
  const double range = draws.effects.maxCoeff() - draws.effects.minCoeff();
  const double usual_gap = range / static_cast<double>(draws.effects.size());
  const double rounding = std::max(4 * draws.rounding, 256 * kFloat64 * draws.effects.cwiseAbs().maxCoeff());
  draws.effects = ranks_of(draws.effects, std::min(rounding, usual_gap / 16));
  draws.rounding = 0;
  const CorrelationValue found =
      correlation_of(draws, {}, ranks_of(draws.sets.times(attribution), rounding_of_sums(attribution)), 0);
  score.value = found.value;
  score.pseudo_values = found.pseudo_values;
}

Score run_mu_fidelity(Probe& probe, Options& options, const Scored& scored) {
  const std::optional<Features> grid =
      options.is("grid", "off") ? std::nullopt : std::optional(Features::grid(probe.input(), options.grid("grid")));
  const Features& features = probe.features();
  const Vector attribution = grid ? regrouped(*scored.attribution, features, *grid) : *scored.attribution;
  const CorrelationDraws draws = draws_on(probe, options, grid ? *grid : features);
  Score score = score_of_correlation(draws, {}, attribution);
  if (options.is("correlation", "spearman")) {
    if (score.value) use_ranks(draws, attribution, score);
  } else if (correlation_of(draws, {}, draws.effects, 0).lack == CorrelationValue::Lack::kNothing) {
    score.ceiling = ceiling_of(draws);
  }
  return score;
}

/// Gives no draws with ranks or another grid, since the best attribution then has no closed form.
std::optional<CorrelationDraws> mu_fidelity_draws(Probe& probe, Options& options) {
  if (!options.is("grid", "off") || options.is("correlation", "spearman")) return std::nullopt;
  return draws_on(probe, options, probe.features());
}

}  // namespace

ScoreKind mu_fidelity_score() {
  return {.about = {.name = "mu_fidelity",
                    .summary = "correlation of a set's attribution with the drop on removing it",
                    .options = {count_option("samples", 256, "sets", 3),
                                number_option("fraction", 0.2, "of the features in a set", 1e-9, 1),
                                word_option("sets", {"exact", "bernoulli"},
                                            "of exactly that size, or of that size on average"),
                                word_option("correlation", {"pearson", "spearman"}, "of values, or of ranks"),
                                word_option("output", {"auto", "probability"}, "auto follows --output"),
                                text_option("grid", "off", "N or RxC: sets of these cells, in place of the features",
                                            Option::Type::kGrid),
                                seed_option()},
                    .revision = 2},
          .work = pass_per_sample,
          .run = run_mu_fidelity,
          .draws = mu_fidelity_draws,
          .work_key = key_of_options,
          .family = Family::kFaithfulness,
          .paper = "Bhatt et al., 2020"};
}

}  // namespace incompat::detail

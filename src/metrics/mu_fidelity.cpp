#include "metrics/common.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// The deviations from the mean at unit length; empty when they are only rounding of numbers of the given size.
Vector direction_of(const Vector& values, double size) {
  const Vector deviations = values.array() - values.mean();
  if (deviations.cwiseAbs().maxCoeff() <= 1e-12 * size) return {};
  return deviations.stableNormalized();
}

/// The best linear fit's correlation: sqrt(gain / c) of the centred form.
double ceiling_of(const BitRows& sets, const Vector& drops) {
  if (sets.rows() <= sets.columns()) return 1;
  Matrix G = sets.dense();
  G.rowwise() -= G.colwise().mean().eval();
  const QuadraticForm form = QuadraticForm::from_rows(G, drops);
  return std::min(1.0, std::sqrt(form.gain() / form.c()));
}

Score run(Probe& probe, Options& options, const Scored& scored) {
  const std::optional<Features> grid =
      options.is("grid", "off") ? std::nullopt : std::optional(Features::grid(probe.input(), options.grid("grid")));
  const Features& features = probe.features();
  const Features& cells = grid ? *grid : features;
  const Vector attribution =
      grid ? grid->sum(features.to_entries(scored.attribution->cwiseQuotient(features.sizes()))) : *scored.attribution;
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
  const Vector sums = sets.times(attribution);
  const Vector drops = direction_of(-outputs, outputs.cwiseAbs().maxCoeff());
  if (drops.size() == 0) return {.reason = "the output does not change on these sets"};

  Score score;
  const bool on_ranks = options.is("correlation", "spearman");
  if (!on_ranks) score.ceiling = ceiling_of(sets, drops);
  const Vector predicted = direction_of(sums, attribution.cwiseAbs().sum());
  if (predicted.size() == 0) {
    score.reason = "the attribution has the same sum on every set, so it has no correlation";
  } else {
    score.value =
        on_ranks ? direction_of(ranks_of(sums), 0).dot(direction_of(ranks_of(drops), 0)) : predicted.dot(drops);
  }
  return score;
}

}  // namespace

ScoreKind mu_fidelity_score() {
  return {.about = {.name = "mu_fidelity",
                    .summary = "correlation of a set's attribution with the drop on removing it; higher is better",
                    .options = {count_option("samples", 256, "sets", 3),
                                number_option("fraction", 0.2, "of the features in a set", 1e-9, 1),
                                word_option("sets", {"exact", "bernoulli"},
                                            "of exactly that size, or of that size on average"),
                                word_option("correlation", {"pearson", "spearman"}, "of values, or of ranks"),
                                word_option("output", {"auto", "probability"}, "auto follows --output"),
                                text_option("grid", "off", "N or RxC: sets of these cells, in place of the features",
                                            Option::Type::kGrid),
                                seed_option()}},
          .higher_is_better = true,
          .work = [](const Probe&, const Options& options, const MethodChoice*) { return options.number("samples"); },
          .run = run};
}

}  // namespace incompat::detail

// Pixel flipping, selectivity, region perturbation and IROF: curves of the output as features, patches or segments are
// removed in ranked order.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

constexpr Index kDefaultPatch = 8;
constexpr Index kDefaultSegments = 100;

/// Returns the weights of the trapezoid rule, with `step` cells removed in each step.
Vector trapezoid(Index cells, Index step, const Options& options) {
  const bool by_steps = options.is("area", "steps");
  Vector weights = Vector::Zero(cells + 1);
  for (Index from = by_steps ? step : 0; from < cells; from += step) {
    const Index to = std::min(cells, from + step);
    const double width = by_steps ? 1 : static_cast<double>(to - from) / static_cast<double>(cells);
    weights[from] += width / 2;
    weights[to] += width / 2;
  }
  return weights;
}

/// Returns the terms that these scores share. The caller fills in the weights.
RankingTerms removal_of(std::optional<Features> cells, const Options& options) {
  return {.weights = {},
          .removes = true,
          .reading = reading_in(options),
          .baseline = baseline_in(options),
          .cells = std::move(cells),
          .breaks_ties = options.is("ties", "random")};
}

Index cells_in(const RankingTerms& terms, const Probe& probe) {
  return (terms.cells ? *terms.cells : probe.features()).count();
}

RankingTerms pixel_flipping(const Probe& probe, Options& options) {
  RankingTerms terms = removal_of(std::nullopt, options);
  terms.weights = trapezoid(cells_in(terms, probe), options.count("step"), options);
  return terms;
}

RankingTerms selectivity(const Probe& probe, Options& options) {
  RankingTerms terms = removal_of(patches_for(probe, options, kDefaultPatch), options);
  terms.weights = trapezoid(cells_in(terms, probe), 1, options);
  return terms;
}

/// Returns the terms of the mean drop over the first `steps` removals (AOPC).
RankingTerms region_perturbation(const Probe& probe, const Options& options, bool highest_first) {
  RankingTerms terms = removal_of(patches_for(probe, options, kDefaultPatch), options);
  const Index steps = std::min(cells_in(terms, probe), options.count("steps"));
  terms.weights = Vector::Zero(cells_in(terms, probe) + 1);
  terms.weights[0] = 1;
  terms.weights.segment(1, steps).setConstant(-1 / static_cast<double>(steps));
  if (highest_first) return terms;
  terms.removes = false;
  terms.weights.reverseInPlace();
  return terms;
}

std::optional<Features> segments_for(const Probe& probe, const Options& options) {
  const bool is_automatic = options.is("segments", "auto");
  if (options.is("segments", "off") || (is_automatic && !(features_are_pixels(probe) && probe.abilities().image)))
    return std::nullopt;
  applies_if(probe.abilities().image, "segments need an image");
  const Index count = is_automatic ? kDefaultSegments : options.count("segments");
  return remembered(probe, fmt::format("segments {}", count), [&] { return Features::segments(probe.input(), count); });
}

/// Returns the terms of the area between 1 and the curve of v / v(1).
RankingTerms irof(const Probe& probe, Options& options) {
  RankingTerms terms = removal_of(segments_for(probe, options), options);
  terms.averages = terms.cells || probe.features().sizes().minCoeff() < probe.features().sizes().maxCoeff();
  const Index cells = cells_in(terms, probe);
  const double at_input = output_at_input(probe, terms.reading);
  applies_if(at_input > 0, "it divides by the output at the input, which is not positive");
  terms.weights = -trapezoid(cells, 1, options) / at_input;
  terms.weights[0] += (options.is("area", "steps") ? static_cast<double>(cells) : 1) / at_input;
  return terms;
}

ScoreKind curve_score(About about, bool higher_is_better, std::string paper, decltype(ScoreKind::terms) terms,
                      std::string baseline = "auto") {
  about.options.insert(about.options.end(),
                       {output_option(), baseline_option(std::move(baseline)), ties_option(), seed_option()});
  return {.about = std::move(about),
          .higher_is_better = higher_is_better,
          .terms = std::move(terms),
          .family = Family::kFaithfulness,
          .paper = std::move(paper)};
}

ScoreKind perturbation_score(std::string name, std::string summary, bool highest_first) {
  return curve_score({std::move(name),
                      std::move(summary),
                      {patch_option(kDefaultPatch), count_option("steps", 100, "the most patches that are removed")}},
                     highest_first, "Samek et al., 2017", [highest_first](const Probe& probe, Options& options) {
                       return region_perturbation(probe, options, highest_first);
                     });
}

}  // namespace

std::vector<ScoreKind> removal_curve_scores() {
  const Option area =
      word_option("area", {"shares", "steps"},
                  "over the share removed, from the input on; or over steps of width 1, from the first on");
  Option segments =
      count_option("segments", "auto", "by SLIC; auto is 100 on pixels, and else off, for the run's features");
  segments.words.emplace_back("off");
  return {
      curve_score({"pixel_flipping",
                   "area under the output as features are removed, with a pass for every step",
                   {count_option("step", 1, "features in a step"), area}},
                  kLowerIsBetter, "Bach et al., 2015", pixel_flipping),
      curve_score({"selectivity", "area under the output as patches are removed", {patch_option(kDefaultPatch), area}},
                  kLowerIsBetter, "Montavon et al., 2018", selectivity),
      perturbation_score("region_perturbation", "the mean drop as the highest patches are removed (AOPC)", true),
      perturbation_score("region_perturbation_least_first", "the mean drop as the lowest patches are removed", false),
      curve_score({"irof",
                   "area over the output, as a share of the input's, as segments go by their mean values",
                   {segments, area}},
                  kHigherIsBetter, "Rieger and Hansen, 2020", irof, /*baseline=*/"mean")};
}

}  // namespace incompat::detail

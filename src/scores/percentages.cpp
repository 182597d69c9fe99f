// ROAD, comprehensiveness and sufficiency: means of the output with given percentages of the top features removed.
#include "scores/built_in.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// This tolerance keeps a product that should be a whole number from being rounded to its neighbour.
constexpr double kNearlyWhole = 1e-9;

std::vector<double> percentages_in(const Options& options) {
  std::vector<double> all;
  if (options.is("percent", "odd")) {
    for (int percent = 1; percent < 100; percent += 2) all.push_back(percent);
    return all;
  }
  for (const std::string& item : split(options.text("percent"), '+')) {
    all.push_back(parse_number(item).value_or(-1));
    require(all.back() >= 0 && all.back() <= 100, "{}: '{}' is not a percentage. Write them as in percent=10+20+50.",
            options.name(), item);
  }
  return all;
}

/// Returns a weight for each size of the top set, from 0 to `features`, that averages over the percentages of `count`.
Vector mean_at(const Options& options, Index count, Index features) {
  const std::vector<double> all = percentages_in(options);
  Vector weights = Vector::Zero(features + 1);
  for (const double percent : all) {
    const double exact = percent * static_cast<double>(count) / 100;
    const double size =
        options.is("rounding", "up") ? std::ceil(exact - kNearlyWhole) : std::floor(exact + kNearlyWhole);
    weights[static_cast<Index>(size)] += 1 / static_cast<double>(all.size());
  }
  return weights;
}

std::vector<Option> percent_options(std::string fallback, std::vector<std::string> roundings,
                                    std::vector<Option> more) {
  more.insert(more.begin(),
              {text_option("percent", std::move(fallback), "of the features, as in 10+20+50; odd is 1, 3, ..., 99"),
               word_option("rounding", std::move(roundings), "of a percentage to whole features")});
  more.insert(more.end(), {ties_option(), seed_option()});
  return more;
}

// ROAD.

std::vector<Option> road_options(std::string percent, std::vector<std::string> outputs) {
  return percent_options(std::move(percent), {"down", "up"},
                         {word_option("output", std::move(outputs), "class is 1 while the target is the likeliest"),
                          number_option("noise", 0.01, "on the pixels that are filled in", 0, 1e30)});
}

RankingTerms road(const Probe& probe, const Options& options, bool highest_first) {
  const Index d = probe.features().count();
  RankingTerms terms{.weights = mean_at(options, d, d),
                     .removes = highest_first,
                     .reading = reading_in(options),
                     .baseline = options.number("noise") == 0.01 ? "road" : "road:" + options.text("noise"),
                     .breaks_ties = options.is("ties", "random")};
  static_cast<void>(probe_for_baseline(probe, terms.baseline));
  if (terms.reading == Reading::kIsPredicted) need_classes(probe);
  if (!highest_first) terms.weights.reverseInPlace();
  return terms;
}

/// Runs each top set twice: once as all that is kept, and once as all that is removed.
RankingTerms road_combined(const Probe& probe, Options& options) {
  RankingTerms terms = road(probe, options, true);
  terms.removes = false;
  terms.passes_per_mask = 2;
  terms.values = [imputing = probe_for_baseline(probe, terms.baseline),
                  reading = terms.reading](const BitRows& top) mutable -> Vector {
    return (imputing.values(top, imputing.features(), reading) -
            imputing.values(top.flipped(), imputing.features(), reading)) /
           2;
  };
  return terms;
}

ScoreKind road_score(std::string name, std::string summary, bool highest_first) {
  return {
      .about = {std::move(name), std::move(summary), road_options("odd", {"class", "probability", "logit"})},
      .higher_is_better = !highest_first,
      .terms = [highest_first](const Probe& probe, Options& options) { return road(probe, options, highest_first); },
      .family = Family::kFaithfulness,
      .paper = "Rong et al., 2022"};
}

// ERASER.

RankingTerms drop_at(const Probe& probe, const Options& options, const Vector& weights, bool removes) {
  RankingTerms terms{-weights, removes, reading_in(options), baseline_in(options)};
  terms.breaks_ties = options.is("ties", "random");
  terms.weights[removes ? 0 : probe.features().count()] += 1;
  return terms;
}

/// Follows ferret, which takes percentages of the positive features and counts each distinct non-empty set once.
Vector mean_among_positive(const Options& options, const Vector& attribution) {
  Vector weights = mean_at(options, (attribution.array() > 0).count(), attribution.size()).cwiseSign();
  weights[0] = 0;
  return weights / std::max(1.0, weights.sum());
}

ScoreKind eraser_score(std::string name, std::string summary, bool removes) {
  const auto terms = [removes](const Probe& probe, Options& options) {
    return drop_at(probe, options, mean_at(options, probe.features().count(), probe.features().count()), removes);
  };
  const auto run = [removes, terms](Probe& probe, Options& options, const Scored& scored) -> Score {
    ScoreKind chosen{.about = {options.name()}, .terms = terms};
    if (options.is("among", "positive")) {
      const Vector weights = mean_among_positive(options, *scored.attribution);
      if (weights.isZero(0)) return {.value = removes ? 0 : 1};
      chosen.terms = [&, weights](const Probe&, Options&) { return drop_at(probe, options, weights, removes); };
    }
    Score score = RankedGame(probe, chosen, options).score(*scored.attribution, stream_for(probe, options));
    if (options.is("among", "positive")) score.order.clear();
    return score;
  };
  return {
      .about = {std::move(name), std::move(summary),
                percent_options("1+5+10+20+50", {"up", "down"},
                                {word_option("among", {"all", "positive"}, "the features of which the percentages are"),
                                 output_option(), baseline_option()})},
      .higher_is_better = removes,
      .run = run,
      .terms = terms,
      .has_terms = [](const Options& options) { return options.is("among", "all"); },
      .family = Family::kFaithfulness,
      .paper = "DeYoung et al., 2020"};
}

}  // namespace

std::vector<ScoreKind> road_scores() {
  return {road_score("road", "how often the target is still the likeliest class once the highest pixels are filled in",
                     true),
          road_score("road_least_first", "the same for the lowest pixels", false)};
}

ScoreKind road_combined_score() {
  return {.about = {"road_combined", "half the output with only the highest pixels kept, less that with them filled in",
                    road_options("10+20+30+40+50+60+70+80+90", {"probability", "logit", "class"})},
          .terms = road_combined,
          .family = Family::kFaithfulness,
          .paper = "Rong et al., 2022; pytorch-grad-cam"};
}

std::vector<ScoreKind> eraser_scores() {
  return {eraser_score("comprehensiveness", "the mean drop when the highest features are removed", true),
          eraser_score("sufficiency", "the mean drop when only the highest features are kept", false)};
}

}  // namespace incompat::detail

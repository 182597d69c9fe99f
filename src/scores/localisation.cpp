// Localisation scores: whether an attribution lies in a given region. A feature on the border counts by the fraction of
// it that is inside. With cells of equal size, each score thus equals that of the map spread over the pixels.
#include "probe/region.hpp"
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

constexpr Index kDefaultTopEntries = 1000;

const Vector& required_region(const Probe& probe) {
  const Vector& region = region_of(probe);
  applies_if(region.size() > 0, "the input has no region; give [[regions]] one under its name");
  applies_if(region.sum() > 0, "the input's region is empty, or was cropped away");
  return region;
}

/// Returns the terms of `factor` times the overlap of the top k features with the region. A fractional k interpolates.
RankingTerms top_k_overlap(Vector inside, double k, double factor) {
  RankingTerms terms{.weights = Vector::Zero(inside.size() + 1), .gains = std::move(inside)};
  const auto below = static_cast<Index>(k);
  const double remainder = k - std::floor(k);
  terms.weights[below] = (1 - remainder) * factor;
  if (remainder > 0) terms.weights[below + 1] = remainder * factor;
  return terms;
}

RankingTerms pointing_game(const Probe& probe, Options& options) {
  const Vector& inside = required_region(probe);
  if (options.number("tolerance") == 0) return top_k_overlap(inside, 1, 1);
  const Vector& near = remembered(probe, "near the region " + options.text("tolerance"), [&] {
    Probe own = probe;
    return shares_near(own, probe.options().region.value(), options.number("tolerance"));
  });
  return top_k_overlap(near, 1, 1);
}

Score run_pointing_game(Probe& probe, Options& options, const Scored& scored) {
  const Vector inside = pointing_game(probe, options).gains;
  const Vector& values = *scored.attribution;
  const double largest = values.maxCoeff();
  const Vector is_largest =
      values.unaryExpr([&](double value) { return static_cast<double>(are_tied(value, largest)); });
  const double hits = inside.dot(is_largest);
  return {.value = options.is("ties", "any") ? static_cast<double>(hits > 0) : hits / is_largest.sum()};
}

RankingTerms top_k_intersection(const Probe& probe, Options& options) {
  const Vector& inside = required_region(probe);
  const auto k = static_cast<double>(settle_feature_count(probe, options, "k", kDefaultTopEntries));
  return top_k_overlap(inside, k, (options.is("weighted", "yes") ? 1 / inside.mean() : 1) / k);
}

RankingTerms relevance_rank(const Probe& probe, Options& /*options*/) {
  const Vector& inside = required_region(probe);
  return top_k_overlap(inside, inside.sum(), 1 / inside.sum());
}

/// Uses the Mann-Whitney statistic: the sum of the region's ranks, less a constant, over the number of pairs.
RankingTerms region_auc(const Probe& probe, Options& /*options*/) {
  const Vector& inside = required_region(probe);
  const double positives = inside.sum();
  const double pairs = positives * (static_cast<double>(inside.size()) - positives);
  applies_if(pairs > 0, "the region is the whole input");
  RankingTerms terms{.weights = Vector::Constant(inside.size() + 1, 1 / pairs), .gains = inside};
  terms.weights[inside.size()] -= (1 + positives) / 2 / pairs;
  return terms;
}

RankingTerms region_f1(const Probe& probe, Options& options) {
  const Vector& inside = required_region(probe);
  const auto k = static_cast<double>(std::min(probe.features().count(), options.count("k")));
  return top_k_overlap(inside, k, 2 / (k + inside.sum()));
}

Score region_iou(Probe& probe, Options& options, const Scored& scored) {
  const double f1 =
      RankedGame(probe, {.about = {}, .terms = region_f1}, options).score(*scored.attribution, 0).value.value_or(0);
  return {.value = f1 / (2 - f1)};
}

/// Tied features enter the curve together, since no threshold separates them.
Score region_auprc(Probe& probe, Options& options, const Scored& scored) {
  const Vector& inside = required_region(probe);
  const Vector& values = *scored.attribution;
  const Order order = descending_order(values, 0);
  double area = 0;
  double found = 0;
  double precision_before = 1;
  for (Index first = 0, end = 1; first < values.size(); first = end++) {
    double more = inside[order[first]];
    for (; end < values.size() && are_tied(values[order[end - 1]], values[order[end]]); ++end)
      more += inside[order[end]];
    const double precision = (found += more) / static_cast<double>(end);
    area += more * (options.is("rule", "trapezoid") ? (precision + precision_before) / 2 : precision);
    precision_before = precision;
  }
  return {.value = area / inside.sum()};
}

Score mass_inside(Probe& probe, Options& options, const Scored& scored) {
  const Vector& inside = required_region(probe);
  Vector mass = *scored.attribution;
  if (options.is("sign", "absolute")) mass = mass.cwiseAbs();
  if (options.is("sign", "positive")) mass = mass.cwiseMax(0);
  if (mass.sum() == 0) return {.reason = "the attribution has no mass"};
  const bool is_weighted = options.has("weighted") && options.is("weighted", "yes");
  return {.value = inside.dot(mass) / mass.sum() /
                   (is_weighted ? probe.features().sizes().dot(inside) / probe.features().sizes().sum() : 1)};
}

/// Puts all the mass on the features that overlap the region most. Signed mass is unbounded, and has no optimum.
std::optional<Vector> mass_optimum(Probe& probe, Options& options) {
  const Vector& inside = required_region(probe);
  if (options.is("sign", "signed")) return std::nullopt;
  return (inside.array() == inside.maxCoeff()).cast<double>();
}

ScoreKind mass_score(About about, std::vector<std::string> signs, std::string paper) {
  about.options.push_back(word_option("sign", std::move(signs), "of the values that count as mass"));
  return {.about = std::move(about), .run = mass_inside, .optimum = mass_optimum, .paper = std::move(paper)};
}

std::optional<Vector> region_as_map(Probe& probe, Options& /*options*/) { return required_region(probe); }

}  // namespace

std::vector<ScoreKind> localisation_scores() {
  const Option weighted = word_option("weighted", {"no", "yes"}, "yes divides by the region's share of the input");
  const Option top = count_option("k", 5, "the highest features");
  std::vector<ScoreKind> all{
      {.about = {"pointing_game",
                 "whether the highest feature lies in the region",
                 {number_option("tolerance", 0, "in pixels; the paper's is 15", 0, 1e4),
                  word_option("ties", {"mean", "any"}, "among tied maxima")}},
       .run = run_pointing_game,
       .terms = pointing_game,
       .paper = "Zhang et al., 2018"},
      {.about = {"top_k_intersection",
                 "the share of the k highest features that lie in the region",
                 {count_option("k", "auto", "auto holds 1,000 entries"), weighted}},
       .terms = top_k_intersection,
       .paper = "Theiner et al., 2022"},
      {.about = {"relevance_rank", "the same for as many features as the region has"},
       .terms = relevance_rank,
       .paper = "Arras et al., 2022"},
      {.about = {"region_auc", "the ROC area of the attribution as a classifier of the region"},
       .terms = region_auc,
       .paper = "Fawcett, 2006"},
      {.about = {"region_auprc",
                 "its area under precision and recall",
                 {word_option("rule", {"trapezoid", "steps"}, "steps gives the average precision")}},
       .run = region_auprc,
       .optimum = region_as_map,
       .paper = "DeYoung et al., 2020"},
      {.about = {"region_f1", "F1 of the k highest features against the region", {top}},
       .terms = region_f1,
       .paper = "DeYoung et al., 2020"},
      {.about = {"region_iou", "their intersection over their union", {top}},
       .run = region_iou,
       .optimum = region_as_map,
       .paper = "DeYoung et al., 2020"},
      mass_score({"relevance_mass", "the share of the attribution's mass that lies in the region"},
                 {"absolute", "positive", "signed"}, "Arras et al., 2022"),
      mass_score({"attribution_localisation", "the same, and optionally against the region's size", {weighted}},
                 {"absolute", "positive"}, "Kohlbrenner et al., 2020"),
      mass_score({"focus", "the share of positive mass in those quadrants of a mosaic that show the target"},
                 {"positive"}, "Arias-Duart et al., 2022")};
  for (ScoreKind& kind : all) {
    kind.work = no_passes;
    kind.family = Family::kLocalisation;
  }
  return all;
}

}  // namespace incompat::detail

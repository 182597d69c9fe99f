// Complexity scores: how concentrated an attribution's absolute values are.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

double gini(const Vector& magnitudes, const Options& /*options*/) {
  Vector masses = magnitudes / magnitudes.sum();
  std::sort(masses.data(), masses.data() + masses.size());
  const auto d = static_cast<double>(masses.size());
  return masses.dot(Vector::LinSpaced(masses.size(), 1 - d, d - 1)) / d;
}

double entropy(const Vector& magnitudes, const Options& /*options*/) {
  return entropy_of(magnitudes / magnitudes.sum());
}

double effective_complexity(const Vector& magnitudes, const Options& options) {
  return static_cast<double>((scaled_by_max(magnitudes).array() > options.number("threshold")).count());
}

ScoreKind concentration_score(About about, bool higher_is_better, std::string paper,
                              double (*measure)(const Vector& magnitudes, const Options&)) {
  return {.about = std::move(about),
          .higher_is_better = higher_is_better,
          .work = no_passes,
          .run =
              [measure](Probe&, Options& options, const Scored& scored) {
                if (scored.attribution->isZero(0)) return Score{.reason = kZeroMapReason};
                return Score{.value = measure(scored.attribution->cwiseAbs(), options)};
              },
          .of = Of::kConcentration,
          .family = Family::kComplexity,
          .paper = std::move(paper)};
}

}  // namespace

std::vector<ScoreKind> concentration_scores() {
  return {concentration_score({"gini_sparseness", "the Gini index of the absolute values"}, kHigherIsBetter,
                              "Chalasani et al., 2020", gini),
          concentration_score({"entropy", "of the absolute values' shares, in nats"}, kLowerIsBetter,
                              "Bhatt et al., 2020", entropy),
          concentration_score({"effective_complexity",
                               "how many features have a value that is not negligible",
                               {number_option("threshold", 1e-5, "as a share of the largest", 1e-12, 1)}},
                              kLowerIsBetter, "Nguyen and Rodríguez Martínez, 2020", effective_complexity)};
}

}  // namespace incompat::detail

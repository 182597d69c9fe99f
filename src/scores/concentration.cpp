// Complexity scores: how concentrated an attribution's absolute values are.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

double gini(const Vector& unsorted) {
  Vector masses = unsorted;
  std::sort(masses.data(), masses.data() + masses.size());
  const auto d = static_cast<double>(masses.size());
  return masses.dot(Vector::LinSpaced(masses.size(), 1 - d, d - 1)) / d;
}

template <double (*Measure)(const Vector&)>
Score of_normalised_magnitudes(Probe& /*probe*/, Options& /*options*/, const Scored& scored) {
  const Vector magnitudes = scored.attribution->cwiseAbs();
  if (magnitudes.sum() == 0) return {.reason = kZeroMapReason};
  return {.value = Measure(magnitudes / magnitudes.sum())};
}

}  // namespace

ScoreKind gini_sparseness_score() {
  return {.about = {"gini_sparseness", "the Gini index of the absolute values"},
          .work = no_passes,
          .run = of_normalised_magnitudes<gini>,
          .of = Of::kConcentration,
          .family = Family::kComplexity,
          .paper = "Chalasani et al., 2020"};
}

ScoreKind entropy_score() {
  return {.about = {"entropy", "of the absolute values' shares, in nats"},
          .higher_is_better = false,
          .work = no_passes,
          .run = of_normalised_magnitudes<entropy_of>,
          .of = Of::kConcentration,
          .family = Family::kComplexity,
          .paper = "Bhatt et al., 2020"};
}

ScoreKind effective_complexity_score() {
  return {
      .about = {"effective_complexity",
                "how many features have a value that is not negligible",
                {number_option("threshold", 1e-5, "as a share of the largest", 1e-12, 1)}},
      .higher_is_better = false,
      .work = no_passes,
      .run =
          [](Probe&, Options& options, const Scored& scored) {
            if (scored.attribution->isZero(0)) return Score{.reason = kZeroMapReason};
            return Score{.value = static_cast<double>(
                             (scaled_by_max(*scored.attribution).array().abs() > options.number("threshold")).count())};
          },
      .of = Of::kConcentration,
      .family = Family::kComplexity,
      .paper = "Nguyen and Rodríguez Martínez, 2020"};
}

}  // namespace incompat::detail

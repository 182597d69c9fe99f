// How few features hold an attribution's size.
#include "scores/scoring.hpp"

namespace incompat::detail {
namespace {

double gini(const Vector& unsorted) {
  Vector shares = unsorted;
  std::sort(shares.data(), shares.data() + shares.size());
  const auto d = static_cast<double>(shares.size());
  return shares.dot(Vector::LinSpaced(shares.size(), 1 - d, d - 1)) / d;
}

double entropy(const Vector& shares) {
  return 0 - (shares.array() > 0).select(shares.array() * shares.array().log(), 0.0).sum();
}

template <double (*Measure)(const Vector&)>
Score of_shares(Probe& /*probe*/, Options& /*options*/, const Scored& scored) {
  const Vector size = scored.attribution->cwiseAbs();
  if (size.sum() == 0) return {.reason = kOfZeroMap};
  return {.value = Measure(size / size.sum())};
}

}  // namespace

ScoreKind gini_sparseness_score() {
  return {.about = {"gini_sparseness", "the Gini index of the absolute values"},
          .higher_is_better = true,
          .work = no_passes,
          .run = of_shares<gini>,
          .of = Of::kConcentration,
          .family = Family::kComplexity,
          .paper = "Chalasani et al., 2020"};
}

ScoreKind entropy_score() {
  return {.about = {"entropy", "of the absolute values' shares, in nats"},
          .higher_is_better = false,
          .work = no_passes,
          .run = of_shares<entropy>,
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
            if (scored.attribution->isZero(0)) return Score{.reason = kOfZeroMap};
            return Score{.value = static_cast<double>(
                             (by_largest(*scored.attribution).array().abs() > options.number("threshold")).count())};
          },
      .of = Of::kConcentration,
      .family = Family::kComplexity,
      .paper = "Nguyen and Rodríguez Martínez, 2020"};
}

}  // namespace incompat::detail

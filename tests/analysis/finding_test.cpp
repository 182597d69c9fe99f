#include "support.hpp"

namespace incompat::test {

TEST_CASE("the jackknife of a variance is the unbiased one") {
  Random random(30, 0);
  const Vector y = random.normals(20);
  const auto estimate = estimate_minimum(SampledForm::from_draws({.G = Matrix::Ones(20, 1), .y = y}));
  CHECK(estimate.value_or(Estimate{}).value == about((y.array() - y.mean()).square().sum() / 19));
}

TEST_CASE("intervals hold the enumerated truth, and one metric does not conflict with itself") {
  constexpr int kRuns = 100;
  const auto model = interacting_model(12);
  Probe exact(*model, ones(12));
  const Incompatibility truth = incompatibility(measure(exact, "deletion_infidelity:samples=all").form.form(),
                                                measure(exact, "insertion_infidelity:samples=all").form.form());
  const auto holds = [](const std::optional<Estimate>& estimate, double value) {
    return static_cast<int>(estimate && estimate->low <= value && value <= estimate->high);
  };
  int index_held = 0;
  int relative_held = 0;
  int false_conflicts = 0;
  for (std::uint64_t seed = 0; seed < kRuns; ++seed) {
    Probe probe(*model, ones(12), {.seed = seed});
    const SampledForm deletion = measure(probe, "deletion_infidelity", 120).form;
    const Finding finding = assess(deletion, measure(probe, "insertion_infidelity", 120).form);
    index_held += holds(finding.index, truth.index);
    relative_held += holds(finding.relative_index, truth.relative_index);
    false_conflicts += static_cast<int>(
        assess(deletion, measure(probe, "deletion_infidelity:seed=1", 120).form).verdict == Verdict::kConflict);
  }
  // Under 85 of 100 would be significantly below 90%.
  CHECK(index_held >= 85);
  CHECK(relative_held >= 85);
  CHECK(false_conflicts <= 7);
}

TEST_CASE("forms with too few draws are never called compatible") {
  for (const Index draws : {1, 2, 10, 30, 59, 140}) {
    Random random(31, draws);
    const auto sampled = [&] {
      return SampledForm::from_draws({.G = normal_matrix(random, draws, 30), .y = random.normals(draws)});
    };
    const Finding finding = assess(sampled(), sampled());
    CHECK(finding.underdetermined);
    CHECK(finding.verdict == Verdict::kTooFewDraws);
  }
}

TEST_CASE("the verdict leads with size") {
  const auto at = [](double x) {
    return SampledForm(QuadraticForm::from_rows(Matrix::Identity(2, 2), vector_of({x, -x})));
  };
  CHECK(assess(at(1), at(1)).verdict == Verdict::kNoneDetected);
  CHECK(assess(at(1), at(1.1)).verdict == Verdict::kNegligible);
  CHECK(assess(at(1), at(1.1), {.negligible = 0.001}).verdict == Verdict::kConflict);
  CHECK(assess(at(1), at(2)).verdict == Verdict::kConflict);
  CHECK_FALSE(assess(at(1), at(2)).index);
}

TEST_CASE("a picture that is mostly noise is labelled so") {
  Random random(32, 0);
  const auto model = linear_model(random.normals(2000));
  Probe probe(*model, ones(2000));
  const Finding finding =
      assess(measure(probe, "deletion_infidelity", 200).form, measure(probe, "insertion_infidelity", 200).form);
  CHECK(finding.plain.solver == Solver::kLowRank);
  CHECK(finding.pictures_are_noise);
  CHECK(finding.map_from_halves);
  CHECK(finding.verdict == Verdict::kTooFewDraws);
}

}  // namespace incompat::test

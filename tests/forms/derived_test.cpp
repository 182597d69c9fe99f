#include <doctest/doctest.h>

#include "incompat/incompat.hpp"
#include "sampling/random.hpp"

namespace incompat {
namespace {

Draws noisy_draws(std::uint64_t stream) {
  const Matrix G = detail::Random(stream, 0).normals(800).reshaped(200, 4);
  return {.G = G, .y = G.rowwise().sum() + detail::Random(stream, 1).normals(200)};
}

void check_same(const std::optional<Estimate>& found, const std::optional<Estimate>& expected) {
  CHECK(found.value().low == doctest::Approx(expected.value().low).epsilon(1e-9));
  CHECK(found.value().high == doctest::Approx(expected.value().high).epsilon(1e-9));
}

TEST_CASE("a stream of draws gives the intervals of all the draws at once") {
  const Draws draws = noisy_draws(1);
  const SampledForm other = SampledForm::from_draws(noisy_draws(2));
  SampledFormBuilder builder(4);
  for (Index i = 0; i < draws.y.size(); ++i) builder.add(Vector(draws.G.row(i)), draws.y[i]);
  CHECK(builder.build().draws() == 200);
  const Finding streamed = assess(builder.build(), other);
  const Finding at_once = assess(SampledForm::from_draws(draws), other);
  check_same(streamed.index, at_once.index);
  CHECK(streamed.verdict == at_once.verdict);
  CHECK(streamed.verdict != Verdict::kConflict);
  CHECK_THROWS_AS(static_cast<void>(SampledFormBuilder(4).build()), InvalidInput);
}

TEST_CASE("sums, multiples and restrictions of sampled forms are sampled") {
  Draws draws = noisy_draws(1);
  const SampledForm form = SampledForm::from_draws(draws);
  const SampledForm other = SampledForm::from_draws(noisy_draws(2));
  const Vector offset = Vector::LinSpaced(4, -1, 2);
  const SampledForm derived = (3 * form + form).restricted(Matrix::Identity(4, 4), offset);
  draws.y = 2 * (draws.y - draws.G * offset);
  draws.G *= 2;
  const Finding found = assess(derived, other);
  const Finding expected = assess(SampledForm::from_draws(draws), other);
  check_same(found.index, expected.index);
  check_same(found.joint_estimate, expected.joint_estimate);
  CHECK(std::abs(change(expected, found).index.value().high) < 1e-9);
}

TEST_CASE("a report's set, bands and modes are read back as fields") {
  std::vector<NamedForm> named;
  std::vector<SampledForm> forms;
  for (const std::uint64_t stream : {1U, 2U, 3U}) {
    Draws draws = noisy_draws(stream);
    if (stream == 3) draws.y *= -1;
    forms.push_back(SampledForm::from_draws(draws));
    named.push_back({std::to_string(stream), forms.back()});
  }
  const InputResult result = analyze(named, {.save_modes = true}).input(0);
  const SetFinding expected = assess_set(forms);
  const std::vector<std::vector<Index>> with_the_third{{0, 2}, {1, 2}};
  CHECK(result.set.value().conflicting == with_the_third);
  CHECK(result.set.value().parts.isApprox(expected.parts));
  check_same(result.set.value().estimate, expected.estimate);
  const Finding pair = assess(forms[0], forms[2]);
  CHECK(result.pair("1", "3").paper_vectors.isApprox(pair.plain.paper_vectors()));
  check_same(result.pair("1", "3").bands.at(0).estimate, pair.band_estimates.at(0));
}

}  // namespace
}  // namespace incompat

#include "metrics/built_in.hpp"

namespace incompat::detail {
namespace {

SampledForm run_noise_infidelity(Probe& probe, Options& options) {
  const Index d = probe.features().count();
  const Index count = options.count("samples");
  const double sigma = options.number("sigma");
  const bool exact = uses_exact_matrix(options, count, d);
  if (!exact) require_rows_fit(options, count, d);
  const std::uint64_t stream = stream_for(probe, options);
  GroupSums sums(d, Vector::Zero(d));
  Draws draws{.G = Matrix(exact ? 0 : count, d), .y = Vector(count)};
  const Index chunk = chunk_for(probe, d);
  for (Index first = 0; first < count; first += chunk) {
    Rows noise(std::min(chunk, count - first), d);
    for (Index i = 0; i < noise.rows(); ++i) noise.row(i) = sigma * Random(stream, first + i).normals(d);
    const Vector y = probe.value() - probe.values(Rows(1 - noise.array()), probe.features()).array();
    draws.y.segment(first, y.size()) = y;
    if (!exact) draws.G.middleRows(first, y.size()) = noise;
    for (Index i = 0; exact && i < y.size(); ++i) {
      const Index group = sums.count(first + i, y[i]);
      sums.cross.col(group) += y[i] * noise.row(i);
      sums.rows.col(group) += noise.row(i);
    }
  }
  if (!exact) return SampledForm::from_draws(std::move(draws));
  return with_known_matrix(structured_curvature({.diagonal = Vector::Constant(d, sigma * sigma)}, d), std::move(sums));
}

}  // namespace

Metric noise_infidelity_metric() {
  return {.about = {.name = "noise_infidelity",
                    .summary = "error in predicting the change when each feature is scaled by small noise",
                    .options = {number_option("sigma", 0.1, "the noise's standard deviation", 1e-9, 1e9),
                                samples_option(false), matrix_option(), seed_option()},
                    .needs = {.blending = true}},
          .work = work_of_draws,
          .run = run_noise_infidelity,
          .targets_are_effects = true};
}

}  // namespace incompat::detail

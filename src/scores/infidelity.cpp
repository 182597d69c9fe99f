// Infidelity as Yeh et al. and Captum define it. The noise is added to the raw entries, so it judges an attribution as
// a gradient. The quadratic metrics judge contributions, which is why this is a score and not one of them.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

Score run_infidelity(Probe& probe, Options& options, const Scored& scored) {
  const Index count = options.count("samples");
  const double sigma = options.number("sigma");
  const std::uint64_t stream = stream_for(probe, options);
  const auto noise_of = [&](Index draw) -> Vector {
    return sigma * Random(stream, draw).normals(scored.attribution->size());
  };
  const Vector& changes = remembered(probe, key_of_options(options), [&] {
    const auto fill = [&](Index draw, auto row) {
      row = probe.input().values - probe.features().to_entries(noise_of(draw));
    };
    const Vector outputs = values_at(probe, count, fill);
    return Vector(probe.value() - outputs.array());
  });
  Vector predicted(count);
  for (Index draw = 0; draw < count; ++draw) predicted[draw] = noise_of(draw).dot(*scored.attribution);
  if (options.is("normalize", "yes") && predicted.squaredNorm() > 0) {
    predicted *= std::max(0.0, predicted.dot(changes)) / predicted.squaredNorm();
  }
  return mean_over_draws((predicted - changes).cwiseAbs2());
}

}  // namespace

ScoreKind infidelity_score() {
  return {.about = {.name = "infidelity",
                    .summary = "error in predicting the effect of noise added to the input; scores gradients",
                    .options = {count_option("samples", 128, "draws"),
                                number_option("sigma", 0.1, "the noise, in the input's units", 1e-30, 1e30),
                                word_option("normalize", {"no", "yes"}, "yes scores the best non-negative multiple"),
                                seed_option()},
                    .needs = {.entries = true}},
          .higher_is_better = false,
          .work = pass_per_sample,
          .run = run_infidelity,
          .work_key = key_of_options,
          .family = Family::kFaithfulness,
          .paper = "Yeh et al., 2019"};
}

}  // namespace incompat::detail

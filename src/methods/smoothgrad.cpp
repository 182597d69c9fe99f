// The mean and the variance of the gradient under noise.
#include "methods/common.hpp"

namespace incompat::detail {
namespace {

enum class Wanted : bool { kMean, kVariance };

struct Moments {
  Vector mean;
  Vector variance;
};

/// For each probe. They share batches, and the same draws.
std::vector<Moments> moments_of(std::span<Probe> probes, const Options& options, Wanted wanted) {
  const Index count = options.count("samples");
  const Index size = probes[0].input().values.size();
  std::vector<Vector> sigmas;
  for (Probe& probe : probes) {
    Vector units = options.is("scale", "range") ? noise_units(probe, NoiseUnit::kRange) : Vector::Ones(size);
    units(probe.input().discrete).setZero();
    sigmas.emplace_back(options.number("sigma") * units);
  }
  const std::uint64_t stream = stream_for(probes[0], options);
  const Index inputs = std::ssize(probes);
  Vector noise;
  Index draw_of_noise = -1;
  const auto fill = [&](Index i, auto row) {
    if (std::exchange(draw_of_noise, i / inputs) != i / inputs) noise = Random(stream, i / inputs).normals(size);
    row = probes[i % inputs].input().values + sigmas[i % inputs].cwiseProduct(noise);
  };
  std::vector<Moments> all(probes.size(), {Vector::Zero(size), Vector::Zero(size)});
  // Welford's update, which does not cancel when the gradient hardly varies.
  gradients_at(probes[0], count * inputs, fill, [&](Index i, const Vector& gradient) {
    const auto [draw, input] = std::ldiv(i, inputs);
    Moments& moments = all[input];
    const double share = 1 / static_cast<double>(draw + 1);
    if (wanted == Wanted::kVariance) moments.variance += (1 - share) * (gradient - moments.mean).cwiseAbs2();
    moments.mean += share * (gradient - moments.mean);
  });
  for (Moments& moments : all) moments.variance /= static_cast<double>(std::max<Index>(1, count - 1));
  return all;
}

Attribution attribution_of(const Probe& probe, Moments moments, Wanted wanted) {
  if (wanted == Wanted::kVariance) return averaged(probe, std::move(moments.variance));
  Attribution result = summed(probe, moments.mean.cwiseProduct(probe.input().values - baseline_of(probe)));
  result.raw.values = std::move(moments.mean);
  return result;
}

template <Wanted Moment>
Attribution run_smoothgrad(Probe& probe, Options& options) {
  return attribution_of(probe, std::move(moments_of({&probe, 1}, options, Moment)[0]), Moment);
}

template <Wanted Moment>
std::vector<Vector> run_together(std::span<Probe> probes, const Options& options) {
  std::vector<Vector> maps;
  for (Moments& moments : moments_of(probes, options, Moment)) {
    maps.push_back(attribution_of(probes[maps.size()], std::move(moments), Moment).values);
  }
  return maps;
}

std::vector<Option> noise_options() {
  return {count_option("samples", 80, "noisy copies of the input"),
          number_option("sigma", 0.2, "the noise's standard deviation", 0, 1e30),
          word_option("scale", {"range", "absolute"}, "sigma is a share of the input's range, or absolute"),
          seed_option()};
}

double work_of_smoothgrad(const Probe& /*probe*/, const Options& options) {
  return options.number("samples") * kGradientWork;
}

}  // namespace

Method smoothgrad_method() {
  return {.about = {.name = "smoothgrad",
                    .summary = "the mean gradient under noise, times (input - baseline)",
                    .options = noise_options(),
                    .needs = {.gradients = true}},
          .by_default = true,
          .work = work_of_smoothgrad,
          .run = run_smoothgrad<Wanted::kMean>,
          .run_together = run_together<Wanted::kMean>};
}

Method vargrad_method() {
  return {.about = {.name = "vargrad",
                    .summary = "the variance of the gradient under noise",
                    .options = noise_options(),
                    .needs = {.gradients = true}},
          .work = work_of_smoothgrad,
          .run = run_smoothgrad<Wanted::kVariance>,
          .run_together = run_together<Wanted::kVariance>};
}

}  // namespace incompat::detail

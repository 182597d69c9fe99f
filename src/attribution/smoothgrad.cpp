// The mean and the variance of the gradient under noise.
#include "attribution/common.hpp"

namespace incompat::detail {
namespace {

struct Moments {
  Vector mean;
  Vector variance;
};

/// For each probe. They share batches, and the same draws.
std::vector<Moments> moments_of(std::span<Probe> probes, const Options& options) {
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
  const auto fill = [&](Index i, auto row) {
    if (i % inputs == 0) noise = Random(stream, i / inputs).normals(size);
    row = probes[i % inputs].input().values + sigmas[i % inputs].cwiseProduct(noise);
  };
  std::vector<Moments> all(probes.size(), {Vector::Zero(size), Vector::Zero(size)});
  // Welford's update, which does not cancel when the gradient hardly varies.
  probes[0].gradients_at(count * inputs, fill, [&](Index i, const Vector& gradient) {
    const auto [draw, input] = std::ldiv(i, inputs);
    Moments& moments = all[input];
    const Vector step = gradient - moments.mean;
    moments.mean += step / static_cast<double>(draw + 1);
    moments.variance += step.cwiseProduct(gradient - moments.mean);
  });
  for (Moments& moments : all) moments.variance /= static_cast<double>(std::max<Index>(1, count - 1));
  return all;
}

Attribution smoothgrad(const Probe& probe, Moments moments) {
  Attribution result = summed(probe, moments.mean.cwiseProduct(probe.input().values - probe.baseline()));
  result.raw.values = std::move(moments.mean);
  return result;
}

Attribution vargrad(const Probe& probe, Moments moments) { return averaged(probe, std::move(moments.variance)); }

template <Attribution (*Finish)(const Probe&, Moments)>
Attribution run(Probe& probe, Options& options) {
  return Finish(probe, std::move(moments_of({&probe, 1}, options)[0]));
}

template <Attribution (*Finish)(const Probe&, Moments)>
std::vector<Vector> run_together(std::span<Probe> probes, const Options& options) {
  std::vector<Vector> maps;
  for (Moments& moments : moments_of(probes, options))
    maps.push_back(Finish(probes[maps.size()], std::move(moments)).values);
  return maps;
}

std::vector<Option> noise_options() {
  return {count_option("samples", 80, "noisy copies of the input"),
          number_option("sigma", 0.2, "the noise's standard deviation", 0, 1e30),
          word_option("scale", {"range", "absolute"}, "sigma is a share of the input's range, or absolute"),
          seed_option()};
}

double work(const Probe& /*probe*/, const Options& options) { return options.number("samples") * kGradientWork; }

}  // namespace

Method smoothgrad_method() {
  return {.about = {.name = "smoothgrad",
                    .summary = "the mean gradient under noise, times (input - baseline)",
                    .options = noise_options(),
                    .needs = {.gradients = true}},
          .by_default = true,
          .work = work,
          .run = run<smoothgrad>,
          .run_together = run_together<smoothgrad>};
}

Method vargrad_method() {
  return {.about = {.name = "vargrad",
                    .summary = "the variance of the gradient under noise",
                    .options = noise_options(),
                    .needs = {.gradients = true}},
          .work = work,
          .run = run<vargrad>,
          .run_together = run_together<vargrad>};
}

}  // namespace incompat::detail

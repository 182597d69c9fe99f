// SmoothGrad and VarGrad: the mean and the variance of the gradient under noise.
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

enum class Moment : bool { kMean, kVariance };

struct Moments {
  Vector mean;
  Vector variance;
};

/// Returns the gradient's moments for each probe. The probes share batches and noise draws.
std::vector<Moments> moments_of(std::span<Probe> probes, const Options& options, Moment wanted) {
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
  // Welford's update avoids cancellation when the gradient hardly varies.
  gradients_at(probes[0], count * inputs, fill, [&](Index i, const Vector& gradient) {
    const auto [draw, input] = std::ldiv(i, inputs);
    Moments& moments = all[input];
    const double step = 1 / static_cast<double>(draw + 1);
    if (wanted == Moment::kVariance) moments.variance += (1 - step) * (gradient - moments.mean).cwiseAbs2();
    moments.mean += step * (gradient - moments.mean);
  });
  for (Moments& moments : all) moments.variance /= static_cast<double>(std::max<Index>(1, count - 1));
  return all;
}

Attribution attribution_of(const Probe& probe, Moments moments, Moment wanted) {
  if (wanted == Moment::kVariance) return averaged(probe, std::move(moments.variance));
  Attribution result = summed(probe, moments.mean.cwiseProduct(probe.input().values - baseline_of(probe)));
  result.raw.values = std::move(moments.mean);
  return result;
}

Method noisy_gradient_method(std::string name, std::string summary, Moment wanted) {
  const auto run = [wanted](Probe& probe, Options& options) {
    return attribution_of(probe, std::move(moments_of({&probe, 1}, options, wanted)[0]), wanted);
  };
  const auto run_on_all = [wanted](std::span<Probe> probes, const Options& options) {
    std::vector<Vector> maps;
    for (Moments& moments : moments_of(probes, options, wanted)) {
      maps.push_back(attribution_of(probes[maps.size()], std::move(moments), wanted).values);
    }
    return maps;
  };
  return {.about = {.name = std::move(name),
                    .summary = std::move(summary),
                    .options = {count_option("samples", 80, "noisy copies of the input"),
                                number_option("sigma", 0.2, "the noise's standard deviation", 0, 1e30),
                                word_option("scale", {"range", "absolute"},
                                            "sigma is a share of the input's range, or absolute"),
                                seed_option()},
                    .needs = {.gradients = true}},
          .by_default = wanted == Moment::kMean,
          .work = [](const Probe&, const Options& options) { return options.number("samples") * kGradientWork; },
          .run = run,
          .run_together = run_on_all};
}

}  // namespace

Method smoothgrad_method() {
  return noisy_gradient_method("smoothgrad", "the mean gradient under noise, times (input - baseline)", Moment::kMean);
}

Method vargrad_method() {
  return noisy_gradient_method("vargrad", "the variance of the gradient under noise", Moment::kVariance);
}

}  // namespace incompat::detail

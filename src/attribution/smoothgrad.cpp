// The mean and the variance of the gradient under noise.
#include "attribution/common.hpp"

namespace incompat::detail {
namespace {

struct Moments {
  Vector mean;
  Vector variance;
};

Moments moments_of(Probe& probe, const Options& options) {
  const Index count = options.count("samples");
  const Index size = probe.input().values.size();
  Vector units = options.is("scale", "range") ? noise_units(probe, NoiseUnit::kRange) : Vector::Ones(size);
  units(probe.input().discrete).setZero();
  Moments moments{Vector::Zero(size), Vector::Zero(size)};
  // Welford's update, which does not cancel when the gradient hardly varies.
  probe.gradients_at(count, noisy_inputs(probe, stream_for(probe, options), options.number("sigma") * units),
                     [&](Index i, const Vector& gradient) {
                       const Vector step = gradient - moments.mean;
                       moments.mean += step / static_cast<double>(i + 1);
                       moments.variance += step.cwiseProduct(gradient - moments.mean);
                     });
  moments.variance /= static_cast<double>(std::max<Index>(1, count - 1));
  return moments;
}

Attribution smoothgrad(Probe& probe, Options& options) {
  Vector mean = moments_of(probe, options).mean;
  Attribution result = summed(probe, mean.cwiseProduct(probe.input().values - probe.baseline()));
  result.raw.values = std::move(mean);
  return result;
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
          .run = smoothgrad};
}

Method vargrad_method() {
  return {.about = {.name = "vargrad",
                    .summary = "the variance of the gradient under noise",
                    .options = noise_options(),
                    .needs = {.gradients = true}},
          .work = work,
          .run = [](Probe& probe, Options& options) { return averaged(probe, moments_of(probe, options).variance); }};
}

}  // namespace incompat::detail

// A method's own robustness: how far its attribution moves when the input moves a little.
#include "metrics/metric.hpp"

namespace incompat::detail {
namespace {

std::vector<Option> noise_options() {
  return {count_option("samples", "10", "noisy copies of the input"),
          number_option("radius", "0.02", "of the uniform noise on each entry", 0, 1e30), seed_option()};
}

Rows changes(Probe& probe, const Options& options, const Scored& scored) {
  // Both scores draw from one stream, so that the mean never exceeds the largest.
  const std::uint64_t stream = probe.stream(fmt::format("own_sensitivity/{}", options.count("seed")));
  require_rows_fit(options, options.count("samples"), scored.attribution->size());
  Rows result(options.count("samples"), scored.attribution->size());
  for (Index i = 0; i < result.rows(); ++i) {
    const Vector noise = 2 * Random(stream, i).uniforms(probe.input().values.size()).array() - 1;
    Probe nearby = probe.moved_to(probe.input().values + options.number("radius") * noise);
    result.row(i) = explain(nearby, scored.method).values - *scored.attribution;
  }
  return result;
}

Score run(Probe& probe, Options& options, const Scored& scored) {
  if (scored.method.empty()) return {.reason = "a fixed map cannot be computed again at other inputs"};
  const double size = scored.attribution->stableNorm();
  if (size == 0) return {.reason = "the attribution is zero, so no change is relative to it"};
  const Vector moves = (changes(probe, options, scored) / size).rowwise().norm();
  return {.value = options.name() == "max_sensitivity" ? moves.maxCoeff() : moves.mean()};
}

double work(const Probe& probe, const Options& options, const std::string& method) {
  return method.empty() ? 0 : options.number("samples") * work_of_method(probe, method);
}

}  // namespace

Rows changes_under_noise(Probe& probe, const Scored& scored) {
  return changes(probe, Options("average_sensitivity", noise_options()), scored);
}

ScoreKind average_sensitivity_score() {
  return {{"average_sensitivity", "the method's mean relative change under noise; lower is better", noise_options()},
          false,
          work,
          run};
}

ScoreKind max_sensitivity_score() {
  return {{"max_sensitivity", "the method's largest relative change under noise; lower is better", noise_options()},
          false,
          work,
          run};
}

}  // namespace incompat::detail

// A method's own robustness: how far its attribution moves when the input moves a little.
#include "analysis/jackknife.hpp"
#include "metrics/common.hpp"

namespace incompat::detail {
namespace {

std::vector<Option> noise_options() {
  return {count_option("samples", 10, "noisy copies of the input"),
          number_option("radius", 0.02, "of the uniform noise on each entry", 0, 1e30), seed_option()};
}

Rows changes(Probe& probe, const Options& options, const Scored& scored) {
  // Both scores draw from one stream, so that the mean never exceeds the largest.
  const std::uint64_t stream = probe.stream(fmt::format("own_sensitivity/{}", options.count("seed")));
  require_rows_fit(options, options.count("samples"), scored.attribution->size());
  Rows result(options.count("samples"), scored.attribution->size());
  MethodChoice method = *scored.method;
  const Vector radii = options.number("radius") * noise_units(probe, NoiseUnit::kOne);
  for (Index i = 0; i < result.rows(); ++i) {
    const Vector noise = 2 * Random(stream, i).uniforms(probe.input().values.size()).array() - 1;
    Probe nearby = probe.moved_to(probe.input().values + radii.cwiseProduct(noise));
    // A control that is pure chance would repeat its own draws, and seem perfectly robust.
    if (draws_anew(*scored.method)) method.options.set("seed", scored.method->options.count("seed") + 1 + i);
    result.row(i) = explain(nearby, method).values - *scored.attribution;
  }
  return result;
}

Score mean_of_moves(const Vector& moves) {
  return {.value = moves.mean(), .pseudo_values = pseudo_values_of_mean(moves)};
}

/// Leaving out a draw changes the largest move only if it is that draw. Its error is thus the gap to the second.
Score largest_of_moves(const Vector& moves) {
  Index largest = 0;
  Score score{.value = moves.maxCoeff(&largest)};
  if (moves.size() < 2) return score;
  Vector others = moves;
  others[largest] = 0;
  Vector without = Vector::Constant(std::min<Index>(kGroups, moves.size()), moves[largest]);
  without[largest % kGroups] = others.maxCoeff();
  score.pseudo_values = pseudo_values(moves[largest], without);
  return score;
}

Score relative_change(Probe& probe, const Options& options, const Scored& scored, Score (*reduce)(const Vector&)) {
  if (scored.method == nullptr) return {.reason = "a fixed map cannot be computed again at other inputs"};
  const double size = scored.attribution->stableNorm();
  if (size == 0) return {.reason = "the attribution is zero, so no change is relative to it"};
  return reduce((changes(probe, options, scored) / size).rowwise().norm());
}

double work(const Probe& probe, const Options& options, const MethodChoice* method) {
  return method == nullptr ? 0 : options.number("samples") * work_of(probe, *method);
}

ScoreKind sensitivity_score(std::string name, std::string summary, Score (*reduce)(const Vector&)) {
  return {
      .about = {std::move(name), std::move(summary), noise_options(), {.entries = true, .noise = true}, /*revision=*/2},
      .higher_is_better = false,
      .work = work,
      .run = [reduce](Probe& probe, Options& options,
                      const Scored& scored) { return relative_change(probe, options, scored, reduce); },
      .of = ScoreKind::Of::kExplainer};
}

Options default_noise() { return Options::defaults("average_sensitivity", noise_options()); }

}  // namespace

Rows changes_under_noise(Probe& probe, const Scored& scored) {
  require(probe.abilities().noise,
          "the game has no tensor of entries to add noise to. Leave [[mixture_sensitivity]] out.");
  return changes(probe, default_noise(), scored);
}

double work_of_changes(const Probe& probe, const MethodChoice& method) { return work(probe, default_noise(), &method); }

ScoreKind average_sensitivity_score() {
  return sensitivity_score("average_sensitivity", "the method's mean relative change under noise; lower is better",
                           mean_of_moves);
}

ScoreKind max_sensitivity_score() {
  return sensitivity_score("max_sensitivity", "the method's largest relative change under noise; lower is better",
                           largest_of_moves);
}

}  // namespace incompat::detail

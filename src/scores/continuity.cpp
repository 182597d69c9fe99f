// How far a method's map changes when the input slides sideways.
#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

/// Shifts the values right by `shift` columns. The vacated entries keep their values in `fill`.
Vector shifted_right(const Geometry& geometry, const Vector& values, Index shift, Vector fill) {
  for (Index channel = 0; channel < geometry.channels; ++channel) {
    for (Index start = 0; start < geometry.pixels(); start += geometry.width) {
      for (Index x = std::max<Index>(0, shift); x < geometry.width + std::min<Index>(0, shift); ++x) {
        fill[geometry.entry_of(channel, start + x)] = values[geometry.entry_of(channel, start + x - shift)];
      }
    }
  }
  return fill;
}

Score run_continuity(Probe& probe, Options& options, const Scored& scored) {
  need_noise(probe);
  const Geometry geometry(probe.input());
  applies_if(!geometry.is_plain() && probe.input().layout != Layout::kTokens,
             "the input is no image, series or volume, and so cannot slide");
  if (scored.method == nullptr) return {.reason = kFixedMapReason};
  const Vector& input = probe.input().values;
  const Vector baseline = baseline_of(probe_for_baseline(probe, baseline_in(options)));
  const Index stride = std::max<Index>(1, (2 * geometry.width + 1) / options.count("samples"));
  const auto shift_of = [&](Index copy) { return copy * stride - geometry.width; };
  const InputCopies copies{
      key_of_options(options), std::min(options.count("samples"), 2 * geometry.width + 1),
      [&](Index copy, auto row) { row = shifted_right(geometry, input, shift_of(copy), baseline); }};

  const double largest = cached_per_method(probe, copies.key, scored, [&](const std::vector<Scored>& methods) {
    const Features& features = probe.features();
    Vector distances(copies.count);
    for (Index copy = 0; copy < copies.count; ++copy)
      distances[copy] = (shifted_right(geometry, input, shift_of(copy), baseline) - input).norm();
    std::vector<double> ratios(methods.size(), 0);
    explain_copies(probe, copies, methods, [&](std::size_t m, Index copy, const Vector& values) {
      if (distances[copy] == 0) return;
      Vector expected = scaled_by_max(*methods[m].attribution).cwiseAbs();
      if (options.is("map", "slides")) {
        const Vector of_entries = features.to_entries(expected.cwiseQuotient(features.sizes()));
        expected = features.sum(shifted_right(geometry, of_entries, shift_of(copy), Vector::Zero(input.size())));
      }
      ratios[m] = std::max(ratios[m], (scaled_by_max(values).cwiseAbs() - expected).lpNorm<1>() / distances[copy]);
    });
    return ratios;
  });
  return {.value = largest};
}

}  // namespace

ScoreKind continuity_score() {
  return {.about = {"continuity",
                    "the largest change in the scaled map for each unit of change, as the input slides sideways",
                    {count_option("samples", 28, "shifts, from a whole width to the left"),
                     word_option("map", {"slides", "stays"}, "whether the map is expected to slide with the input"),
                     baseline_option()}},
          .higher_is_better = false,
          .work = work_on_copies,
          .run = run_continuity,
          .of = Of::kExplainer,
          .family = Family::kRobustness,
          .paper = "Montavon et al., 2018"};
}

}  // namespace incompat::detail

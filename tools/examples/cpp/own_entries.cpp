// A metric, a method and a score of your own in a report, and the results read from fields.
#include <incompat/incompat.hpp>
#include <iostream>

namespace {

using incompat::BitRows;
using incompat::Index;
using incompat::Options;
using incompat::Probe;
using incompat::Vector;

/// One mask for each feature, which keeps that feature alone.
BitRows each_alone(Index features) {
  BitRows masks(features, features);
  for (Index i = 0; i < features; ++i) masks.set(i, i);
  return masks;
}

/// weight * |phi - drops|^2, where a feature's drop is what the output loses without it.
incompat::Metric single_drops() {
  return {.about = {.name = "single_drops",
                    .summary = "the distance to the effects of removing one feature at a time",
                    .options = {incompat::number_option("weight", 1.0, "of the squares", 1e-9, 1e9)}},
          .run = [](Probe& probe, Options& options) -> incompat::SampledForm {
            const Index d = probe.features().count();
            const Vector drops = probe.value() - probe.values(each_alone(d).flipped(), probe.features()).array();
            const double weight = options.number("weight");
            return incompat::structured_form({.diagonal = Vector::Constant(d, weight)}, weight * drops,
                                             weight * drops.squaredNorm());
          }};
}

incompat::Method alone() {
  return {.about = {.name = "alone", .summary = "the rise when one feature is added to the baseline"},
          .run = [](Probe& probe, Options&) {
            const Vector outputs = probe.values(each_alone(probe.features().count()), probe.features());
            return incompat::Attribution{.values = outputs.array() - probe.base_value()};
          }};
}

incompat::ScoreKind top_drop() {
  return {.about = {.name = "top_drop", .summary = "what the output loses without the highest feature"},
          .higher_is_better = true,
          .run = [](Probe& probe, Options&, const incompat::Scored& scored) {
            Index top = 0;
            scored.attribution->maxCoeff(&top);
            BitRows removed(1, probe.features().count());
            removed.set(0, top);
            return incompat::Score{.value = probe.value() - probe.values(removed.flipped(), probe.features())[0]};
          }};
}

}  // namespace

int main() try {
  const auto model =
      incompat::function_model([](const Vector& x) { return Vector(Vector::Constant(1, 3 * x[0] * x[1] + x[2])); });

  incompat::ReportOptions options{.metrics = {"single_drops:weight=3", "completeness"},
                                  .methods = {{"alone", "occlusion"}},
                                  .scores = {"top_drop"}};
  options.registry.add(single_drops()).add(alone()).add(top_drop());
  const incompat::Report report = incompat::report(*model, {.shape = {3}, .values = Vector::Ones(3)}, options);

  // The drops sum to 7 and the output to 4, so no attribution is best for both: the index is 3^2 / (1 + 3 / 3).
  const incompat::InputResult result = report.input(0);
  std::cout << "index " << result.pair("single_drops:weight=3", "completeness").index << '\n';
  for (const incompat::Place& place : result.ranking("top_drop").places) {
    std::cout << place.name << ' ' << place.score << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

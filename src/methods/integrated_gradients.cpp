// Integrated gradients (Sundararajan, Taly and Yan, 2017).
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

/// A quadrature rule on [0, 1].
struct Quadrature {
  Vector nodes;
  Vector weights;
};

Quadrature trapezoid(Index points) {
  Quadrature rule{Vector::LinSpaced(points, 0, 1), Vector::Constant(points, 1 / static_cast<double>(points - 1))};
  rule.weights[0] /= 2;
  rule.weights[points - 1] /= 2;
  return rule;
}

/// Uses the Golub-Welsch algorithm: the nodes are the eigenvalues of the Legendre recurrence's matrix.
Quadrature gauss_legendre(Index points) {
  Matrix recurrence = Matrix::Zero(points, points);
  for (Index k = 1; k < points; ++k) recurrence(k - 1, k) = 1 / std::sqrt(4 - 1 / static_cast<double>(k * k));
  const SymmetricEigen eigen(std::move(recurrence));
  return {(eigen.values().array() + 1) / 2, eigen.apply(Vector::Unit(points, 0), Transposed::kYes).cwiseAbs2()};
}

/// Returns each probe's path integral for every entry, averaged over one path from each background row. All paths share
/// batches.
std::vector<Vector> integrals(std::span<Probe> probes, const Options& options) {
  const Index points = options.count("steps");
  const Quadrature rule = options.is("rule", "trapezoid") ? trapezoid(points) : gauss_legendre(points);
  const Rows& starts = background_of(probes[0]);
  const Index points_per_probe = starts.rows() * points;
  const auto start_of = [&](Index i) { return starts.row(i % points_per_probe / points).transpose(); };
  const auto path_of = [&](Index i) { return probes[i / points_per_probe].input().values - start_of(i); };
  std::vector<Vector> sums(probes.size(), Vector::Zero(starts.cols()));
  gradients_at(
      probes[0], std::ssize(probes) * points_per_probe,
      [&](Index i, auto row) { row = start_of(i) + rule.nodes[i % points] * path_of(i); },
      [&](Index i, const Vector& gradient) {
        sums[i / points_per_probe] += rule.weights[i % points] * gradient.cwiseProduct(path_of(i));
      });
  for (Vector& sum : sums) sum /= static_cast<double>(starts.rows());
  return sums;
}

std::vector<Vector> run_together(std::span<Probe> probes, const Options& options) {
  std::vector<Vector> maps = integrals(probes, options);
  for (Vector& map : maps) map = probes[0].features().sum(map);
  return maps;
}

Attribution run_integrated_gradients(Probe& probe, Options& options) {
  Attribution result = summed(probe, integrals({&probe, 1}, options)[0]);
  result.diagnostics["completeness_error"] = result.values.sum() - (probe.value() - probe.base_value());
  return result;
}

}  // namespace

Method integrated_gradients_method() {
  Option steps = count_option("steps", 50, "points on the path", 2);
  steps.high = 4096;
  return {.about = {.name = "integrated_gradients",
                    .summary = "(input - baseline) times the mean gradient on the path between them",
                    .options = {steps, word_option("rule", {"trapezoid", "gauss_legendre"}, "the quadrature")},
                    .needs = {.gradients = true}},
          .by_default = true,
          .work =
              [](const Probe& probe, const Options& options) {
                return options.number("steps") * kGradientWork * static_cast<double>(probe.game().rows_per_mask());
              },
          .run = run_integrated_gradients,
          .run_together = run_together};
}

}  // namespace incompat::detail

#include "attribution/common.hpp"
#include "forms/linalg.hpp"

namespace incompat::detail {
namespace {

/// Nodes and weights on [0, 1].
struct Rule {
  Vector nodes;
  Vector weights;
};

Rule trapezoid(Index points) {
  Rule rule{Vector::LinSpaced(points, 0, 1), Vector::Constant(points, 1 / static_cast<double>(points - 1))};
  rule.weights[0] /= 2;
  rule.weights[points - 1] /= 2;
  return rule;
}

/// By Golub and Welsch: the nodes are the eigenvalues of the Legendre recurrence's matrix.
Rule gauss_legendre(Index points) {
  Matrix recurrence = Matrix::Zero(points, points);
  for (Index k = 1; k < points; ++k) recurrence(k - 1, k) = 1 / std::sqrt(4 - 1 / static_cast<double>(k * k));
  const SymmetricEigen eigen(std::move(recurrence));
  return {(eigen.values().array() + 1) / 2, eigen.apply(Vector::Unit(points, 0), Transposed::kYes).cwiseAbs2()};
}

Attribution run(Probe& probe, Options& options) {
  const Index points = options.count("steps");
  const Rule rule = options.is("rule", "trapezoid") ? trapezoid(points) : gauss_legendre(points);
  const Vector path = probe.input().values - probe.baseline();
  Vector integral = Vector::Zero(path.size());
  probe.gradients_at(
      points, [&](Index i, auto row) { row = probe.baseline() + rule.nodes[i] * path; },
      [&](Index i, const Vector& gradient) { integral += rule.weights[i] * gradient; });
  Attribution result = summed(probe, integral.cwiseProduct(path));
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
          .work = [](const Probe&, const Options& options) { return options.number("steps") * kGradientWork; },
          .run = run};
}

}  // namespace incompat::detail

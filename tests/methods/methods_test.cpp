#include <numbers>

#include "support.hpp"

namespace incompat::test {
namespace {

/// By the definition: the mean of each feature's gains over all orders of arrival.
Vector shapley_by_orders(Probe& probe) {
  const Index d = probe.features().count();
  std::vector<Index> order(d);
  std::iota(order.begin(), order.end(), 0);
  Vector sum = Vector::Zero(d);
  double orders = 0;
  for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
    Rows present = Rows::Zero(d + 1, d);
    for (Index k = 0; k < d; ++k) present.col(order[k]).tail(d - k).setOnes();
    const Vector values = probe.values(present, probe.features());
    sum(order) += values.tail(d) - values.head(d);
    orders += 1;
  }
  return sum / orders;
}

}  // namespace

TEST_CASE("kernel_shap and the shapley metric give the Shapley values") {
  for (const Index d : {1, 3, 6}) {
    const auto model = scalar_model([](const Vector& x) { return std::sin(x.sum()) + x.maxCoeff() * x[0]; });
    Probe probe(*model, input_of({d}, Vector::LinSpaced(d, 0.5, 2)));
    const Vector exact = shapley_by_orders(probe);
    CHECK(distance(explain(probe, "kernel_shap").values, exact) < 1e-12);
    CHECK(distance(measure(probe, "shapley:samples=all").form.form().optimum(), exact) < 1e-12);
  }
}

TEST_CASE("a regression with more features than draws is refused, and its default grows with them") {
  const Vector weights = Vector::LinSpaced(600, -1, 2);
  const auto model = linear_model(weights);
  Probe probe(*model, ones(600));
  for (const std::string method : {"kernel_shap", "lime"}) {
    CHECK_REFUSED(explain(probe, method + ":samples=500"), "too few");
    CHECK(distance(explain(probe, method).values, weights) < 1e-2);
  }
  CHECK(probe.notices().empty());
}

TEST_CASE("sobol gives the Ishigami function's total indices") {
  using std::numbers::pi;
  const auto model = scalar_model([](const Vector& z) {
    const Eigen::ArrayXd x = pi * (2 * z.array() - 1);
    return std::sin(x[0]) * (1 + 0.1 * std::pow(x[2], 4)) + 7 * std::pow(std::sin(x[1]), 2);
  });
  const double first = std::pow(1 + 0.1 * std::pow(pi, 4) / 5, 2) / 2;
  const double second = 49.0 / 8;
  const double joint = 0.01 * std::pow(pi, 8) * 8 / 225;
  Probe probe(*model, ones(3));
  CHECK(distance(explain(probe, "sobol:n=4096").values,
                 vector_of({first + joint, second, joint}) / (first + second + joint)) < 0.01);
}

TEST_CASE("sobol mentions the limit of Sobol's sequence only when it uses that sequence") {
  const auto model = linear_model(Vector::Ones(1900));
  for (const std::string sampler : {"sobol", "lhs"}) {
    Probe probe(*model, ones(1900));
    CHECK(explain(probe, "sobol:n=2:sampler=" + sampler).values.size() == 1900);
    const auto names_limit = [](const Notice& notice) { return notice.text.starts_with("Sobol's sequence"); };
    CHECK(std::ranges::any_of(probe.notices(), names_limit) == (sampler == "sobol"));
  }
}

TEST_CASE("lime recovers weights near 0.01") {
  const Vector weights = vector_of({0.01, -0.012, 0.009, 0.011, 0});
  const auto model = linear_model(weights);
  Probe probe(*model, ones(5));
  CHECK(distance(explain(probe, "lime").values, weights) < 1e-3);
}

TEST_CASE("integrated gradients of a cube are its rise, with the trapezoid rule's known error") {
  const auto model = scalar_model([](const Vector& x) { return x.array().cube().sum(); },
                                  [](const Vector& x) { return Vector(3 * x.array().square()); });
  Probe probe(*model, input_of({2}, vector_of({1, 2})));
  CHECK(distance(explain(probe, "integrated_gradients:rule=gauss_legendre:steps=2").values, vector_of({1, 8})) < 1e-14);
  CHECK(explain(probe, "integrated_gradients:steps=11").diagnostics.at("completeness_error") == about(9.0 / 200));
}

TEST_CASE("smoothgrad and vargrad give the moments of a noisy gradient") {
  const auto model =
      scalar_model([](const Vector& x) { return x.squaredNorm() / 2; }, [](const Vector& x) { return x; });
  Probe probe(*model, input_of({2}, vector_of({1, 3})));
  CHECK(distance(explain(probe, "smoothgrad:samples=20000").values, vector_of({1, 9})) < 0.01);
  CHECK(distance(explain(probe, "vargrad:samples=20000").values, Vector::Constant(2, 0.4 * 0.4)) < 0.04);
}

TEST_CASE("every method but the controls finds a planted region, on any grouping") {
  Rows region = Rows::Zero(28, 28);
  region.block(8, 16, 4, 4).setOnes();
  const Vector weights = region.reshaped<Eigen::RowMajor>();
  const auto model = scalar_model([&](const Vector& x) { return std::pow(weights.dot(x), 2); },
                                  [&](const Vector& x) { return Vector(2 * weights.dot(x) * weights); });
  const Input input = input_of({1, 28, 28}, 1 + 0.1 * Random(42, 0).uniforms(784).array());
  for (const std::string features : {"grid:7", "pixels", "slic:49"}) {
    Probe probe(*model, input, {.features = features});
    for (const Registry registry; const auto& method : registry.methods()) {
      if (method->about.needs.layers || method->is_control) continue;
      CAPTURE(features);
      CAPTURE(method->about.name);
      Index best = 0;
      explain(probe, method->about.name).values.maxCoeff(&best);
      const Vector overlaps = probe.features().sum(weights);
      CHECK(overlaps[best] == overlaps.maxCoeff());
    }
  }
}

TEST_CASE("hsic finds an interaction between features that have no effect alone") {
  const auto model = scalar_model([](const Vector& x) { return std::abs(x[1] - x[4]); });
  Probe probe(*model, ones(6));
  for (const std::string sampler : {"lhs", "sobol", "random"}) {
    const Attribution found = explain(probe, "hsic:sampler=" + sampler);
    CHECK(found.interactions(1, 4) == found.interactions.maxCoeff());
    CHECK(found.interactions(1, 4) > 20 * found.values.maxCoeff());
  }
}

TEST_CASE("a user's map is pooled from entries, pixels or features") {
  const auto model = linear_model(Vector::Ones(24));
  const Probe probe(*model, input_of({3, 2, 4}, Vector::Ones(24)), {.features = "grid:1x2"});
  const Array of_entries{{3, 2, 4}, Vector::Constant(24, -1)};
  CHECK(pool(probe, of_entries)[0] == -12);
  CHECK(pool(probe, of_entries, "abs")[0] == 12);
  CHECK(pool(probe, of_entries, "mean")[0] == -1);
  CHECK(pool(probe, {{2, 4}, Vector::LinSpaced(8, 0, 7)})[1] == about(2 + 3 + 6 + 7));
  CHECK_REFUSED(pool(probe, Array::of(Vector::Ones(5))), "has shape (5");
}

TEST_CASE("an unknown method or option lists the valid ones") {
  const auto model = scalar_model([](const Vector& x) { return x.sum(); });
  Probe probe(*model, ones(3));
  CHECK_REFUSED(explain(probe, "shap"), "kernel_shap");
  CHECK_REFUSED(explain(probe, "hsic:sample=3"), "sampler");
  CHECK_REFUSED(explain(probe, "hsic:sampler=halton"), "lhs");
  CHECK_REFUSED(explain(probe, "gradient"), "These methods work: occlusion");
}

}  // namespace incompat::test

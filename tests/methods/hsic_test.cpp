#include "support.hpp"

namespace incompat::test {
namespace {

using Kernel = std::function<double(double, double)>;

/// tr(K H L H) / (p - 1)^2, as the paper prints it.
double literal_hsic(const Matrix& x, const Vector& y, double width, const std::vector<Index>& subset,
                    const Kernel& kernel) {
  const Index p = y.size();
  Matrix K = Matrix::Ones(p, p);
  Matrix L(p, p);
  for (Index a = 0; a < p; ++a) {
    for (Index b = 0; b < p; ++b) {
      for (const Index i : subset) K(a, b) *= kernel(x(a, i), x(b, i));
      L(a, b) = std::exp(-std::pow((y[a] - y[b]) / width, 2) / 2);
    }
  }
  const Matrix H = Matrix::Identity(p, p).array() - 1 / static_cast<double>(p);
  return (K * H * L * H).trace() / std::pow(p - 1, 2);
}

}  // namespace

TEST_CASE("the fast form equals the literal estimator, and the terms sum to the total") {
  const std::vector<std::pair<InputKernel, Kernel>> kernels{
      {InputKernel::kDirac, [](double a, double b) { return a == b ? 1.5 : 0.5; }},
      {InputKernel::kSobolev,
       [](double a, double b) {
         return 1 + (a - 0.5) * (b - 0.5) + ((a - b) * (a - b) - std::abs(a - b) + 1.0 / 6) / 2;
       }},
      {InputKernel::kRbf, [](double a, double b) { return std::exp(-(a - b) * (a - b) / 2); }}};
  for (const auto& entry : kernels) {
    const InputKernel kind = entry.first;
    Random random(40, 0);
    Matrix x = random.uniforms(360).reshaped(120, 3);
    if (kind == InputKernel::kDirac) x = x.array().round();
    const Vector y = x.col(0) + 3 * x.col(1).cwiseProduct(x.col(2)) + 0.1 * random.normals(120);
    const Hsic hsic(x, y, {.kernel = kind});
    const auto literal = [&](const std::vector<Index>& subset) {
      return literal_hsic(x, y, hsic.output_width(), subset, entry.second);
    };
    for (const Index i : {0, 1, 2}) CHECK(hsic.effects()[i] == about(literal({i})));
    CHECK(hsic.interactions()(2, 1) == about(literal({1, 2}) - literal({1}) - literal({2})));
    double terms = 0;
    for (const std::vector<Index>& subset : {std::vector<Index>{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}})
      terms += hsic.term(subset);
    CHECK(terms == about(literal({0, 1, 2})));
    CHECK(hsic.total(std::vector<Index>{0, 1, 2}) == about(terms));
    CHECK(hsic.warning().empty() == (kind != InputKernel::kRbf));
  }
}

TEST_CASE("a centred kernel decomposes into terms that are not negative") {
  Random random(41, 0);
  const Matrix x = 2 * random.uniforms(900).reshaped(300, 3);
  const Vector y = (x.col(0).array() < 1).cast<double>();
  CHECK(Hsic(x, y, {.kernel = InputKernel::kRbf}).interactions().minCoeff() < -1e-3);
  const Hsic centred(x, y, {.kernel = InputKernel::kRbf, .centred = true});
  CHECK(centred.interactions().minCoeff() >= 0);
  CHECK(centred.warning().empty());
}

TEST_CASE("the output's width is the median distance, and a constant output depends on nothing") {
  const Matrix masks = vector_of({0, 1, 0, 1});
  CHECK(Hsic(masks, vector_of({0, 1, 3, 7})).output_width() == 3.5);
  CHECK(Hsic(masks, Vector::Zero(4)).effects()[0] == 0);
}

}  // namespace incompat::test

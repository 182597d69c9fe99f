#include "support.hpp"

namespace incompat::test {
namespace {

/// One structure, and the same matrix written out.
struct Structured {
  StructuredMatrix parts;
  Matrix dense;
};

Structured structure_of(int kind, Random& random, Index d) {
  const Vector level = Vector::Ones(d);
  const Matrix columns = normal_matrix(random, d, kind == 3 ? d / 3 : 3);
  const Matrix outer = columns * columns.transpose();
  const Vector some = (random.uniforms(d).array() < 0.8).cast<double>();
  const Vector varied = 0.5 + random.uniforms(d).array();
  if (kind == 0)
    return {{.diagonal = 0.16 * level, .columns = 0.2 * level},
            0.16 * Matrix::Identity(d, d) + Matrix::Constant(d, d, 0.04)};
  if (kind == 1) return {{.diagonal = some}, some.asDiagonal()};
  if (kind == 2) return {{.diagonal = varied, .columns = columns}, Matrix(varied.asDiagonal()) + outer};
  if (kind == 3) return {{.columns = columns}, outer};
  Matrix chain = Matrix::Zero(d, d);
  for (Index i = 1; i < d; ++i) chain.block(i - 1, i - 1, 2, 2) += Matrix{{1, -1}, {-1, 1}};
  if (kind == 4) return {{.sparse = chain.sparseView()}, chain};
  const Matrix hidden = chain + outer + Matrix::Identity(d, d);
  return {{.product = [hidden](const Vector& x) { return Vector(hidden * x); }}, hidden};
}

/// The form through its structure, and through the dense matrix.
std::array<QuadraticForm, 2> both_ways(int kind, Random& random, Index d) {
  const auto [parts, dense] = structure_of(kind, random, d);
  const Vector optimum = random.normals(d);
  const Vector b = dense * optimum;
  return {structured_form(parts, b, b.dot(optimum) + 1), QuadraticForm::from_matrices(dense, b, b.dot(optimum) + 1)};
}

void check_agreement(int first_kind, int second_kind, Index d) {
  CAPTURE(first_kind);
  CAPTURE(second_kind);
  CAPTURE(d);
  Random random(20, 6 * first_kind + second_kind);
  const auto first = both_ways(first_kind, random, d);
  const auto second = both_ways(second_kind, random, d);
  CHECK(distance(first[0].optimum(), first[1].optimum()) < 1e-8);
  CHECK(first[0].minimum() == about(first[1].minimum(), 1e-8));
  CHECK(first[0].rank() == first[1].rank());
  const Incompatibility dense = incompatibility(first[1], second[1]);
  const double floor = 1e-14 * first[1].c();
  for (const Solver solver : {Solver::kLowRank, Solver::kIterative}) {
    const Incompatibility found = incompatibility(first[0], second[0], {.solver = solver});
    CHECK(found.solver != Solver::kDense);
    CHECK(found.converged);
    CHECK(std::abs(found.index - dense.index) <= 1e-8 * dense.index + floor);
    CHECK(std::abs(found.relative_index - dense.relative_index) <= 1e-8 * dense.relative_index + 1e-14);
    CHECK(std::abs(found.pattern_index - dense.pattern_index) <= 1e-8 * dense.pattern_index + 1e-14);
    CHECK((found.feature_map - dense.feature_map).norm() <= 1e-8 * dense.feature_map.norm() + floor);
    CHECK(distance(found.best_attribution(0.3), dense.best_attribution(0.3)) < 1e-8);
  }
}

}  // namespace

TEST_CASE("every structured solver agrees with the dense one, singular cases included") {
  for (int first = 0; first < 6; ++first) {
    for (int second = first; second < 6; ++second) check_agreement(first, second, 60);
  }
  check_agreement(0, 1, 500);
  check_agreement(4, 2, 500);
}

TEST_CASE("fewer rows than features are solved in their span") {
  Random random(21, 0);
  const Matrix G = normal_matrix(random, 40, 600);
  const Vector optimum = G.transpose() * random.normals(40);
  const auto form = QuadraticForm::from_rows(G, G * optimum);
  CHECK(form.rank() == 40);
  CHECK(distance(form.optimum(), optimum) < 1e-10);
}

TEST_CASE("a large pair gives checked extreme modes and the remainder") {
  constexpr Index kSize = 2000;
  Random random(22, 0);
  Vector a = 1 + random.uniforms(kSize).array();
  a.head(6) << 0.01, 0.1, 0.3, 5, 9, 40;
  const Vector gap = random.normals(kSize);
  const auto pair = incompatibility(structured_form({.diagonal = a}, a.cwiseProduct(gap), 0),
                                    structured_form({.diagonal = Vector::Ones(kSize)}, Vector::Zero(kSize), 0));
  const Vector terms = gap.array().square() * a.array() / (1 + a.array());
  CHECK(pair.solver == Solver::kIterative);
  CHECK(pair.index == about(terms.sum(), 1e-8));
  REQUIRE(pair.modes_converged);
  REQUIRE(pair.modes.size() == 6);
  for (Index k = 0; k < 6; ++k) {
    CHECK(pair.modes[k].lambda == about(a[k], 1e-8));
    CHECK(pair.modes[k].contribution == about(terms[k], 1e-6));
  }
  CHECK(pair.remainder == about(terms.tail(kSize - 6).sum(), 1e-8));
}

TEST_CASE("an iteration that does not converge says so") {
  constexpr Index kSize = 3000;
  const Vector crowded = Vector::LinSpaced(kSize, 1, 2);
  const auto pair = incompatibility(structured_form({.diagonal = crowded}, crowded, 0),
                                    structured_form({.diagonal = Vector::Ones(kSize)}, Vector::Zero(kSize), 0));
  CHECK_FALSE(pair.modes_converged);
  const Vector spread = (30 * (1 - crowded.array())).exp();
  CHECK_REFUSED(structured_form({.product = [&](const Vector& x) { return Vector(spread.cwiseProduct(x)); },
                                 .product_diagonal = spread},
                                Vector::Ones(kSize), 0),
                "did not converge");
}

}  // namespace incompat::test

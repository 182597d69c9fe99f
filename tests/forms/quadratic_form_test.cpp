#include "support.hpp"

namespace incompat::test {

TEST_CASE("a singular form has its least-norm optimum, minimum and rank") {
  // (x + 2y - 5)^2 + 3
  const auto form = QuadraticForm::from_matrices(Matrix{{1, 2}, {2, 4}}, vector_of({5, 10}), 28);
  CHECK(distance(form.optimum(), vector_of({1, 2})) < 1e-14);
  CHECK(form.minimum() == about(3));
  CHECK(form.gain() == about(25));
  CHECK(form.rank() == 1);
  CHECK(form(vector_of({1, 1})) == about(7));
  CHECK(form.regret(vector_of({1, 1})) == about(4));
}

TEST_CASE("sums, multiples and restrictions evaluate as their definitions do") {
  for (Index seed = 0; seed < 30; ++seed) {
    Random random(1, seed);
    const QuadraticForm first = random_form(random, 7, 1 + seed % 9);
    const QuadraticForm second = random_form(random, 7, 1 + seed % 4);
    const Vector phi = random.normals(7);
    const Matrix basis = normal_matrix(random, 7, 3);
    CHECK(first(phi) == about(phi.dot(first.A() * phi) - 2 * first.b().dot(phi) + first.c(), 1e-8));
    CHECK((first + second)(phi) == about(first(phi) + second(phi), 1e-8));
    CHECK((2.5 * first)(phi) == about(2.5 * first(phi), 1e-8));
    CHECK(first.restricted(basis)(phi.head(3)) == about(first(basis * phi.head(3)), 1e-8));
  }
}

TEST_CASE("a large form has the right rank and optimum, whether or not it needs pivoting") {
  for (const Index rows : {299, 300, 900}) {
    Random random(7, rows);
    const Matrix G = normal_matrix(random, rows, 300);
    const Vector best = G.transpose() * random.normals(rows);
    const Matrix A = G.transpose() * G;
    const auto form = QuadraticForm::from_matrices(A, A * best, best.dot(A * best));
    CHECK(form.rank() == std::min<Index>(rows, 300));
    CHECK(distance(form.optimum(), best) < 1e-7);
  }
}

TEST_CASE("no attribution beats the minimum") {
  for (Index seed = 0; seed < 50; ++seed) {
    Random random(2, seed);
    const QuadraticForm form = random_form(random, 6, 1 + seed % 10);
    for (const double step : {1e-4, 1.0}) {
      const Vector phi = form.optimum() + step * random.normals(6);
      CHECK(phi.dot(form.A() * phi) - 2 * form.b().dot(phi) + form.c() >= form.minimum() - 1e-9);
    }
  }
}

TEST_CASE("streamed, weighted rows give the weighted means") {
  Random random(3, 0);
  const Matrix G = normal_matrix(random, 900, 5);
  const Vector y = random.normals(900);
  const Vector w = random.uniforms(900);
  FormBuilder builder(5);
  for (Index i = 0; i < 900; ++i) builder.add(Vector(G.row(i)), y[i], w[i]);
  for (const QuadraticForm& form : {builder.build(), QuadraticForm::from_rows(G, y, w)}) {
    CHECK(distance(form.A(), G.transpose() * w.asDiagonal() * G / w.sum()) < 1e-13);
    CHECK(distance(form.b(), G.transpose() * w.cwiseProduct(y) / w.sum()) < 1e-12);
    CHECK(form.c() == about(w.dot(y.cwiseAbs2()) / w.sum()));
  }
}

TEST_CASE("a vector-valued draw counts once") {
  FormBuilder builder(2);
  builder.add(Matrix(Matrix::Identity(2, 2)), vector_of({0, 2}));
  builder.add(Matrix(Matrix::Identity(2, 2)), vector_of({4, 2}), 3);
  CHECK(distance(builder.build().optimum(), vector_of({3, 2})) < 1e-14);
  CHECK(builder.build().minimum() == about(3));
}

TEST_CASE("ill-conditioned rows keep the digits that A would lose") {
  const double tiny = 0x1p-30;  // 1 + tiny^2 rounds to 1
  const Matrix G{{1, 1}, {tiny, 0}, {0, tiny}};
  const auto form = QuadraticForm::from_rows(G, G * vector_of({3, -1}));
  CHECK(form.rank() == 2);
  CHECK(distance(form.optimum(), vector_of({3, -1})) < 1e-6);
}

TEST_CASE("a form without a minimum is refused with the cause") {
  const auto make = [](const Matrix& A, const Vector& b) { return QuadraticForm::from_matrices(A, b, 1); };
  CHECK_REFUSED(make(Matrix{{1, 0.5}, {0, 1}}, Vector::Zero(2)), "not symmetric");
  CHECK_REFUSED(make(Matrix{{1, 2}, {2, 1}}, Vector::Zero(2)), "indefinite");
  CHECK_REFUSED(make(Matrix{{1, 0}, {0, -1}}, Vector::Zero(2)), "indefinite");
  CHECK_REFUSED(make(Matrix{{1, 1}, {1, 1}}, vector_of({1, 0})), "outside the range");
  CHECK_REFUSED(make(Matrix{{1, 0}, {0, NAN}}, Vector::Zero(2)), "NaN");
  CHECK_REFUSED(make(Matrix::Identity(2, 2), Vector::Zero(3)), "sizes must agree");
  CHECK_REFUSED(make(Matrix::Identity(2, 3), Vector::Zero(2)), "square");
  CHECK_REFUSED(-1.0 * make(Matrix::Identity(2, 2), Vector::Zero(2)), "not negative");
}

TEST_CASE("a singular form that was rounded to float32 keeps its rank") {
  for (Index seed = 0; seed < 40; ++seed) {
    Random random(4, seed);
    const QuadraticForm exact = random_form(random, 20, 1 + seed % 12);
    const auto rounded = QuadraticForm::from_matrices(exact.A().cast<float>().cast<double>(),
                                                      exact.b().cast<float>().cast<double>(), exact.c(), kFloat32);
    CHECK(rounded.rank() == 1 + seed % 12);
    CHECK(rounded.minimum() == about(1, 1e-3));
  }
}

}  // namespace incompat::test

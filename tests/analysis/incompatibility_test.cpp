#include <fstream>
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace incompat::test {
namespace {

QuadraticForm form_in(const nlohmann::json& given) {
  const auto d = static_cast<Index>(given["b"].size());
  Matrix A(d, d);
  Vector b(d);
  for (Index i = 0; i < d; ++i) {
    b[i] = given["b"][i];
    for (Index j = 0; j < d; ++j) A(i, j) = given["A"][i][j];
  }
  return QuadraticForm::from_matrices(A, b, given["c"]);
}

double explained(const Incompatibility& pair) {
  double sum = pair.remainder;
  for (const Mode& mode : pair.modes) sum += mode.contribution;
  return sum;
}

QuadraticForm centred_on(const Matrix& A, const Vector& optimum) {
  return QuadraticForm::from_matrices(A, A * optimum, optimum.dot(A * optimum));
}

}  // namespace

TEST_CASE("pairs that were solved in rational arithmetic") {
  const auto cases = nlohmann::json::parse(std::ifstream(INCOMPAT_SOURCE_DIR "/tests/data/form_pairs.json"));
  REQUIRE(cases.size() == 12);
  for (const auto& given : cases) {
    CAPTURE(given["name"].get<std::string>());
    const std::array forms{form_in(given["first"]), form_in(given["second"])};
    const Incompatibility pair = incompatibility(forms[0], forms[1]);
    const double tolerance = given["index_tolerance"];
    const auto meets = [&](double found, double exact) {
      return std::abs(found - exact) <= tolerance * (exact == 0 ? 1 : exact);
    };
    CHECK(meets(pair.index, given["index"]));
    CHECK(meets(explained(pair), given["index"]));
    CHECK(meets(pair.feature_map.sum(), given["index"]));
    CHECK(meets(set_index(forms), given["index"]));
    CHECK(meets(pair.relative_index, given["relative_index"]));
    for (const int i : {0, 1}) {
      CHECK(forms.at(i).rank() == given["ranks"][i].get<Index>());
      CHECK(std::abs(forms.at(i).minimum() - given["minima"][i].get<double>()) <= tolerance * forms.at(i).c());
    }
  }
}

TEST_CASE("the index is not negative, is symmetric, and survives a change of variables") {
  for (Index seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(10, seed);
    const Index d = 1 + random.below(9);
    const QuadraticForm first = random_form(random, d, 1 + random.below(2 * d));
    const QuadraticForm second = random_form(random, d, 1 + random.below(2 * d));
    const Incompatibility pair = incompatibility(first, second);
    const double allowed = 1e-8 * (first.c() + second.c());
    const Matrix T = rotation(random, d) * Vector((4 * random.normals(d)).array().exp()).asDiagonal();
    CHECK(pair.index >= 0);
    CHECK(std::abs(pair.index - ((first + second).minimum() - first.minimum() - second.minimum())) < allowed);
    CHECK(std::abs(pair.index - pair.feature_map.sum()) < allowed);
    CHECK(std::abs(pair.index - incompatibility(second, first).index) < allowed);
    CHECK(std::abs(pair.index - incompatibility(first.restricted(T), second.restricted(T)).index) < allowed);
    CHECK(std::abs(pair.relative_index - incompatibility(1e9 * first, second).relative_index) < 1e-8);
  }
}

TEST_CASE("the modes have LAPACK's scaled residual under 20") {
  constexpr Index kSize = 40;
  const Eigen::ArrayXd steps = Eigen::ArrayXd::LinSpaced(kSize, 0, 1);
  const std::vector<Vector> spectra{Vector::Zero(kSize), steps, 0.5 + 1e-13 * steps, (-12 * steps).exp(),
                                    (3 * steps).floor() / 3};
  for (Index seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Random random(11, seed);
    const Vector& mu = spectra[seed % 5];
    const Matrix T =
        rotation(random, kSize) * Vector(1 + random.uniforms(kSize).array()).asDiagonal() * (seed < 10 ? 1 : 1e40);
    const QuadraticForm first = centred_on(T.transpose() * mu.asDiagonal() * T, random.normals(kSize));
    const QuadraticForm second =
        centred_on(T.transpose() * Vector(1 - mu.array()).asDiagonal() * T, random.normals(kSize));
    const Incompatibility pair = incompatibility(first, second);
    REQUIRE(pair.modes.size() == kSize);
    Matrix Z(kSize, kSize);
    Vector D(kSize);
    for (Index k = 0; k < kSize; ++k) {
      Z.col(k) = pair.mode_vector(k);
      D[k] = pair.modes[k].mu;
    }
    const Matrix sum = first.A() + second.A();
    CHECK((first.A() * Z - sum * Z * D.asDiagonal()).norm() <= 20 * first.A().norm() * Z.norm() * kSize * kFloat64);
    CHECK(distance(Z.transpose() * sum * Z, Matrix::Identity(kSize, kSize)) < 20 * kSize * kFloat64);
  }
}

TEST_CASE("the relative index is 0, 1/2 and 1 for equal, orthogonal and opposite optima") {
  const Matrix A = Matrix::Identity(2, 2);
  const auto against = [&](const Vector& other) {
    return incompatibility(centred_on(A, vector_of({1, 0})), centred_on(7 * A, other));
  };
  CHECK(against(vector_of({1, 0})).relative_index < 1e-25);
  CHECK(against(vector_of({0, 1})).relative_index == about(0.5));
  CHECK(against(vector_of({-1, 0})).relative_index == about(1));
  CHECK(against(vector_of({2, 0})).gain_kept[0].value_or(0) == about(0.75));
  CHECK_FALSE(against(vector_of({0, 0})).gain_kept[0]);
  CHECK(against(vector_of({6, 5})).pattern_index < 1e-25);  // the same pattern at another level
}

TEST_CASE("three metrics can conflict when no two do") {
  const auto line = [](double x, double y, double target) {
    return QuadraticForm::from_rows(Matrix{{x, y}}, vector_of({target}));
  };
  const std::array forms{line(1, 0, 0), line(0, 1, 0), line(1, 1, 3)};
  for (const int i : {0, 1, 2}) CHECK(incompatibility(forms.at(i), forms.at((i + 1) % 3)).index == 0);
  CHECK(set_index(forms) == about(3));
}

TEST_CASE("bands do not depend on the basis of a repeated eigenvalue") {
  Random random(12, 0);
  const Vector a = vector_of({1, 1, 1, 4, 4, 9});
  const Vector gap = random.normals(6);
  for (int turn = 0; turn < 10; ++turn) {
    const Matrix Q = rotation(random, 6);
    const auto bands = incompatibility(centred_on(Q * a.asDiagonal() * Q.transpose(), Q * gap),
                                       centred_on(Matrix::Identity(6, 6), Vector::Zero(6)))
                           .bands();
    REQUIRE(bands.size() == 3);
    for (const Band& band : bands) {
      const double value = a[band.first_mode];
      const Vector part = (a.array() == value).select(gap, 0.0);
      CHECK(band.contribution == about(part.squaredNorm() * value / (1 + value)));
      CHECK(distance(band.picture, Q * part) < 1e-10);
    }
  }
}

TEST_CASE("no attribution falls below the frontier") {
  for (Index seed = 0; seed < 60; ++seed) {
    Random random(13, seed);
    const QuadraticForm first = random_form(random, 6, 2 + seed % 7);
    const QuadraticForm second = random_form(random, 6, 2 + seed % 8);
    const Incompatibility pair = incompatibility(first, second);
    const double w = random.uniform();
    const Vector best = pair.best_attribution(w);
    const auto scores = pair.best_scores(w);
    CHECK(first(best) == about(scores[0], 1e-8));
    CHECK(second(best) == about(scores[1], 1e-8));
    for (const double step : {1e-3, 0.1, 10.0}) {
      const Vector phi = best + step * random.normals(6);
      CHECK(w * first(phi) + (1 - w) * second(phi) >= w * scores[0] + (1 - w) * scores[1] - 1e-10);
    }
  }
}

TEST_CASE("convex weights meet the conditions for an optimum on the simplex") {
  for (Index seed = 0; seed < 100; ++seed) {
    Random random(14, seed);
    const QuadraticForm form = random_form(random, 6, 1 + seed % 9);
    const Vector shares = best_convex_weights(form);
    const Vector slope = form.A() * shares - form.b();
    CHECK(shares.minCoeff() >= 0);
    CHECK(shares.sum() == about(1));
    CHECK(slope.dot(shares) <= slope.minCoeff() + 1e-9);
  }
}

}  // namespace incompat::test

#pragma once

// Test files are compiled together, so line numbers would not tell their cases apart.
#define DOCTEST_COUNTER __COUNTER__
#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <incompat/incompat.hpp>
#include <string>

#include "sampling/random.hpp"

/// The expression throws InvalidInput, with these words in its message.
#define CHECK_REFUSED(expression, words) \
  CHECK_THROWS_WITH_AS(static_cast<void>(expression), doctest::Contains(words), InvalidInput)

namespace incompat::test {

using detail::Random;

/// Equal to within a relative tolerance, whatever the size.
inline doctest::Approx about(double value, double tolerance = 1e-10) {
  return doctest::Approx(value).epsilon(tolerance).scale(1e-300);
}

inline double distance(const Matrix& found, const Matrix& expected) {
  REQUIRE(found.rows() == expected.rows());
  REQUIRE(found.cols() == expected.cols());
  return (found - expected).norm() / (expected.isZero(0) ? 1 : expected.norm());
}

inline Vector vector_of(std::initializer_list<double> values) {
  return Eigen::Map<const Vector>(values.begin(), std::ssize(values));
}

inline Matrix normal_matrix(Random& random, Index rows, Index columns) {
  return random.normals(rows * columns).reshaped(rows, columns);
}

/// Random reflections, multiplied.
inline Matrix rotation(Random& random, Index size) {
  Matrix Q = Matrix::Identity(size, size);
  for (Index i = 0; i < size; ++i) {
    const Vector v = random.normals(size).normalized();
    Q -= 2 * (Q * v) * v.transpose();
  }
  return Q;
}

inline QuadraticForm random_form(Random& random, Index dimension, Index rank) {
  const Matrix G = normal_matrix(random, rank, dimension);
  const Vector y = random.normals(rank);
  return QuadraticForm::from_matrices(G.transpose() * G, G.transpose() * y, y.squaredNorm() + 1);
}

inline Input input_of(Shape shape, Vector values) { return {.shape = std::move(shape), .values = std::move(values)}; }
inline Input ones(Index size) { return input_of({size}, Vector::Ones(size)); }

/// A model with one output.
inline std::unique_ptr<Model> scalar_model(const std::function<double(const Vector&)>& f,
                                           const std::function<Vector(const Vector&)>& gradient = {}) {
  std::function<Vector(const Vector&, Index)> of_output;
  if (gradient) of_output = [gradient](const Vector& x, Index) { return gradient(x); };
  return function_model([f](const Vector& x) { return Vector(Vector::Constant(1, f(x))); }, of_output);
}

inline std::unique_ptr<Model> linear_model(const Vector& weights) {
  return scalar_model([weights](const Vector& x) { return weights.dot(x); },
                      [weights](const Vector&) { return weights; });
}

/// w' x + (u' x)^2 / 2, in which every pair of features interacts.
inline std::unique_ptr<Model> interacting_model(Index size) {
  Random random(99, size);
  const Vector w = random.normals(size);
  const Vector u = 0.5 * random.normals(size).array() + 0.3;
  return scalar_model([w, u](const Vector& x) { return w.dot(x) + std::pow(u.dot(x), 2) / 2; },
                      [w, u](const Vector& x) { return Vector(w + u.dot(x) * u); });
}

/// An empty folder that is removed with this.
struct Scratch {
  Scratch() { std::filesystem::create_directories(path); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  std::filesystem::path path = std::filesystem::temp_directory_path() / ("incompat-test-" + std::to_string(::getpid()));
};

}  // namespace incompat::test

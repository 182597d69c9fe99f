// Two forms from matrices, and then a report on a plain function. It needs no model runtime.
#include <incompat/incompat.hpp>
#include <iostream>

int main() try {
  using incompat::Matrix;
  using incompat::Vector;

  // |phi - 1|^2 against 3 |phi|^2, on 40 features: each adds 3/4 to the index.
  const auto near_one = incompat::QuadraticForm::from_matrices(Matrix::Identity(40, 40), Vector::Ones(40), 40);
  const auto small = incompat::QuadraticForm::from_matrices(3 * Matrix::Identity(40, 40), Vector::Zero(40), 0);
  const incompat::Incompatibility pair = incompat::incompatibility(near_one, small);
  std::cout << "index " << pair.index << ", joint optimum " << pair.best_attribution(0.5).mean() << "\n\n";

  const auto model =
      incompat::function_model([](const Vector& x) { return Vector(Vector::Constant(1, x[0] * x[1] + x[2])); });
  const incompat::Report report = incompat::report(*model, {.shape = {3}, .values = Vector::Ones(3)});
  std::cout << incompat::summary_text(report);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

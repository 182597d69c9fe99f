#include "methods/lasso.hpp"

namespace incompat::detail {

Vector lasso(const Matrix& A, const Vector& b, double penalty) {
  Vector phi = Vector::Zero(b.size());
  for (int sweep = 0; sweep < 10'000; ++sweep) {
    const Vector before = phi;
    for (Index i = 0; i < phi.size(); ++i) {
      const double partial_fit = b[i] - A.col(i).dot(phi) + A(i, i) * phi[i];
      phi[i] = A(i, i) > 0 ? std::copysign(std::max(0.0, std::abs(partial_fit) - penalty), partial_fit) / A(i, i) : 0;
    }
    if ((phi - before).norm() <= 1e-12 * phi.norm()) break;
  }
  return phi;
}

}  // namespace incompat::detail

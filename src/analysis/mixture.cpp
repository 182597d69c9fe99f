#include <algorithm>

#include "forms/curvature.hpp"
#include "incompat/analysis/incompatibility.hpp"

namespace incompat {
namespace {

using detail::Order;

Vector solve_on(const Matrix& M, const Vector& target, const Order& free) {
  const Matrix columns = M(Eigen::placeholders::all, free);
  Vector u = Vector::Zero(M.cols());
  u(free) = detail::least_squares_form(columns, target, 1e-26).optimum();
  return u;
}

/// Lawson and Hanson's active-set method for min |M u - target| over u >= 0, for columns of unit length.
Vector non_negative_least_squares(const Matrix& M, const Vector& target) {
  Vector u = Vector::Zero(M.cols());
  Order free;
  for (Index round = 0; round < 30 * M.cols(); ++round) {
    Vector slope = M.transpose() * (target - M * u);
    slope(free).setZero();
    Index entering = 0;
    if (slope.maxCoeff(&entering) <= 1e-14) break;
    free.push_back(entering);
    Vector trial = solve_on(M, target, free);
    if (trial[entering] <= 0) break;  // its slope was rounding
    while (trial.minCoeff() < 0) {
      // Walk towards the trial until the first weight reaches 0, and drop that one.
      const Vector reach = (trial.array() < 0).select(u.array() / (u - trial).array(), 1.0);
      Index leaving = 0;
      u += reach.minCoeff(&leaving) * (trial - u);
      std::erase(free, leaving);
      trial = solve_on(M, target, free);
    }
    u = trial;
  }
  return u;
}

}  // namespace

// On the simplex the regret is |P theta|^2, where column i of P is the root of A times (e_i - optimum). The point of a
// polytope nearest the origin is u / sum(u), for the non-negative u that brings (P u, sum(u)) nearest to (0, 1).
Vector best_convex_weights(const QuadraticForm& form) {
  const detail::Factor& factor = detail::curvature_of(form).dense().factor();
  const Matrix P = factor.root().colwise() - factor.root_times(form.optimum());
  Index best = 0;
  const double nearest = P.colwise().norm().minCoeff(&best);
  if (nearest == 0) return Vector::Unit(form.dimension(), best);
  Matrix M(P.rows() + 1, P.cols());
  M << P / nearest, Eigen::RowVectorXd::Ones(P.cols());
  const Vector inverse = M.colwise().norm().cwiseInverse();
  const Vector u =
      non_negative_least_squares(M * inverse.asDiagonal(), Vector::Unit(M.rows(), P.rows())).cwiseProduct(inverse);
  return u / u.sum();
}

}  // namespace incompat

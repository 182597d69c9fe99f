// Forms with too many features for a dense matrix.
//
//     const incompat::Vector ones = incompat::Vector::Ones(100'000);
//     const auto form = incompat::structured_form({.diagonal = ones, .columns = ones}, ones, 1);  // A = I + 1 1'
//     const incompat::Vector best = form.optimum();  // each entry is 1 / 100'001
#pragma once

#include <Eigen/SparseCore>
#include <functional>

#include "incompat/forms/quadratic_form.hpp"

namespace incompat {

/// A matrix that is never made dense: the sum of whichever parts are given,
///
///     A = diag(diagonal) + columns diag(weights) columns' + sparse + product.
///
/// Diagonal plus low rank is solved in closed form, and the rest by preconditioned conjugate gradients.
struct StructuredMatrix {
  Vector diagonal{};                     ///< not negative
  Matrix columns{};                      ///< d × k
  Vector weights{};                      ///< k, of either sign; all 1 when empty
  Eigen::SparseMatrix<double> sparse{};  ///< symmetric, with both triangles stored

  /// x -> M x for a symmetric positive semi-definite M.
  std::function<Vector(const Vector&)> product{};
  Vector product_diagonal{};  ///< of M; found with d products when empty, or when a check shows it wrong

  std::optional<Index> rank{};  ///< of A, if the caller knows it
  double rounding = kFloat64;   ///< of the type that the parts and b came from, as in QuadraticForm::from_matrices
};

/// The form (A, b, c). Throws InvalidInput if it has no minimum, or if the iteration for its optimum fails.
[[nodiscard]] QuadraticForm structured_form(StructuredMatrix A, Vector b, double c);

}  // namespace incompat

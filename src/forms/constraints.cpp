// Forms of attributions that are limited to a plane: any plane, and that of completeness.
#include "forms/constraints.hpp"

#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {
namespace {

/// What is left of a form that sees nothing of the plane. Computed, its matrix would be rounding and not 0.
QuadraticForm constant_form(Index dimension, double value) {
  const Vector zero = Vector::Zero(dimension);
  return solved_form(structured_curvature({.diagonal = zero}, dimension), zero, value, zero, value);
}

QuadraticForm on_plane(const QuadraticForm& form, const Matrix& basis, const Vector& offset) {
  const Curvature& A = curvature_of(form);
  // Each column is judged by its size before cancellation, so that one in the null space stays there.
  const Vector scale = scale_of(basis.cwiseAbs2().transpose() * A.diagonal());
  if (A.structure() == nullptr) {
    const Factor& factor = A.dense().factor();
    const double cutoff = std::max(factor.cutoff(), rows_cutoff(form.dimension(), basis.cols(), kFloat64));
    return least_squares_form(product(factor.root(), basis), factor.root_times(form.optimum() - offset), cutoff,
                              form.minimum(), scale);
  }
  auto small = restricted_matrix(A, basis, scale);
  const Vector b = basis.transpose() * (form.b() - A.apply(offset));
  Vector theta = small->factor().solve_root(small->factor().solve_root_transposed(b));
  const double least = form(offset + basis * theta);
  return solved_form(std::move(small), b, offset.isZero(0) ? form.c() : form(offset), std::move(theta), least);
}

/// Where the offset is the best on its plane, the optimum that is computed is rounding, and so is its gain.
QuadraticForm without_rounded_gain(const QuadraticForm& held, const QuadraticForm& form, const Vector& offset) {
  constexpr double kRoundingOfGain = 1e-24;
  const double size = curvature_of(form).diagonal().dot(offset.cwiseAbs2());
  if (held.gain() == 0 || held.gain() > kRoundingOfGain * size) return held;
  const Vector zero = Vector::Zero(held.dimension());
  return solved_form(held.state().A, zero, held.c(), zero, held.c());
}

/// The parts of M A M, where M is diagonal with these zeros and ones.
StructuredMatrix masked(const StructuredMatrix& A, const Vector& mask) {
  StructuredMatrix result{.diagonal = A.diagonal.cwiseProduct(mask),
                          .columns = mask.asDiagonal() * A.columns,
                          .weights = A.weights,
                          .rounding = A.rounding};
  if (A.sparse.nonZeros() > 0) result.sparse = mask.asDiagonal() * A.sparse * mask.asDiagonal();
  if (A.product) {
    result.product = [mask, inner = A.product](const Vector& x) {
      return Vector(inner(x.cwiseProduct(mask)).cwiseProduct(mask));
    };
    result.product_diagonal = A.product_diagonal.cwiseProduct(mask);
  }
  return result;
}

/// The parts of P A P, where P = I - u u' for a unit vector u.
StructuredMatrix projected(StructuredMatrix A, const Vector& u) {
  // The columns are projected themselves. One that lies along u leaves only rounding, which is cleared.
  Matrix columns = std::exchange(A.columns, Matrix(u.size(), 0));
  const Vector weights = std::exchange(A.weights, Vector());
  for (auto column : columns.colwise()) {
    const double length = column.norm();
    for (int pass = 0; pass < 2; ++pass) column -= u.dot(column) * u;
    if (column.norm() <= 16 * kFloat64 * length) column.setZero();
  }
  // The rest becomes A - u w' - w u', and those two terms are a difference of squares.
  Vector w = multiply(A, u);
  w -= u.dot(w) / 2 * u;
  const double size = w.norm();
  A.columns = std::move(columns);
  A.weights = weights;
  if (size == 0) return A;
  Matrix sides(u.size(), 2);
  sides << u - w / size, u + w / size;
  add_to(A, {.diagonal = Vector::Zero(u.size()), .columns = sides, .weights = Eigen::Vector2d(1, -1)}, size / 2);
  return A;
}

}  // namespace

Completeness::Completeness(Index features, const Order& active, double total)
    : total_(total), is_active_(Vector::Zero(features)) {
  require(std::isfinite(total), "the attributions' total is {}. It must be finite.", total);
  is_active_(active).setOnes();
  level_ = is_active_.normalized();
  even_ = total / std::max(1.0, is_active_.sum()) * is_active_;
}

Vector Completeness::centred(const Vector& attribution) const {
  Vector result = attribution.cwiseProduct(is_active_);
  // Twice, since the first pass leaves the rounding of a large mean behind.
  for (int pass = 0; pass < 2; ++pass) result -= level_.dot(result) * level_;
  return result;
}

SampledForm Completeness::held(const SampledForm& form) const {
  return mapped(form, {.apply = [*this](const QuadraticForm& one) { return held_form(one); }});
}

QuadraticForm Completeness::held_form(const QuadraticForm& form) const {
  const Index d = form.dimension();
  if (d > kSmallForm && curvature_of(form).structure() != nullptr) return held_in_parts(form);
  Matrix P = -level_ * level_.transpose();
  P.diagonal() += is_active_;
  return form.restricted(is_active_.sum() > 1 ? P : Matrix::Zero(d, d), even_);
}

QuadraticForm Completeness::held_in_parts(const QuadraticForm& form) const {
  const Curvature& whole = curvature_of(form);
  const auto A = structured_curvature(projected(masked(*whole.structure(), is_active_), level_), form.dimension());
  const double of_even = form(even_);
  const Vector pull = whole.apply(form.optimum() - even_);
  const Vector b = centred(pull);
  const bool even_is_best = A->trace() == 0 || b.norm() <= whole.cutoff() * (form.b().norm() + pull.norm());
  const Vector zero = Vector::Zero(form.dimension());
  const Vector theta = even_is_best ? zero : centred(A->solve(b, of_even));
  return with_target_rounding(solved_form(A, even_is_best ? zero : b, of_even, theta, form(even_ + theta)),
                              form.state().target_rounding);
}

}  // namespace detail

using detail::require;

QuadraticForm QuadraticForm::restricted(const Matrix& basis, const Vector& offset) const {
  require(basis.rows() == dimension() && basis.cols() > 0, "the basis is {} × {}. It needs {} rows and a column.",
          basis.rows(), basis.cols(), dimension());
  require(offset.size() == 0 || offset.size() == dimension(), "the offset has {} values, but the form has {} features.",
          offset.size(), dimension());
  require(basis.allFinite() && offset.allFinite(), "the {} holds NaN or infinity. Replace those values.",
          basis.allFinite() ? "offset" : "basis");
  const Vector start = offset.size() == 0 ? Vector::Zero(dimension()) : offset;
  const QuadraticForm form = detail::on_plane(*this, basis, start);
  return detail::with_target_rounding(form.rank() == 0 ? detail::constant_form(basis.cols(), form.c())
                                                       : detail::without_rounded_gain(form, *this, start),
                                      state_->target_rounding);
}

}  // namespace incompat

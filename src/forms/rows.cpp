#include "forms/curvature.hpp"
#include "forms/structure.hpp"
#include "support/require.hpp"

namespace incompat {

using detail::require;

namespace {

/// Rows with the same Gram matrix, and no more of them than columns.
Matrix compressed(Matrix rows) {
  if (rows.rows() <= rows.cols()) return rows;
  const detail::Qr qr(std::move(rows));
  return qr.R(qr.size());
}

void require_weights(const Eigen::Ref<const Vector>& weights) {
  require(weights.allFinite() && (weights.array() >= 0).all(), "the weights must be finite and not negative.");
}

void require_rows(const Matrix& G, const Vector& y) {
  require(G.rows() == y.size(), "G has {} rows, but y has {} targets. Their sizes must agree.", G.rows(), y.size());
  require(G.allFinite() && y.allFinite(), "{} holds NaN or infinity. Remove those draws.", y.allFinite() ? "G" : "y");
}

void require_some_weight(double total) {
  require(total > 0 && std::isfinite(total), "the form has no draw with a positive weight. Add one.");
}

/// With few rows, everything happens in their span: the dual problem.
QuadraticForm dual_form(const Matrix& G, const Vector& y, double cutoff) {
  const detail::Qr span(G.transpose());
  const Matrix R = span.R(span.size());
  const QuadraticForm small =
      detail::least_squares_form(R.transpose(), y, cutoff, 0, Vector::Constant(R.rows(), std::max(R.norm(), 1e-300)));
  Vector optimum = Vector::Zero(G.cols());
  optimum.head(span.size()) = small.optimum();
  return detail::solved_form(detail::structured_curvature({.columns = G.transpose(), .rank = small.rank()}, G.cols()),
                             G.transpose() * y, small.c(), span.apply(optimum, detail::Transposed::kNo),
                             small.minimum());
}

}  // namespace

QuadraticForm detail::least_squares_form(const Matrix& G, const Vector& y, double cutoff, double floor,
                                         const Vector& scale) {
  require_dense_size(G.cols());
  const Vector diagonal = G.colwise().squaredNorm();
  require(diagonal.allFinite(), "the form's numbers are too large for double precision. Scale them down.");
  const auto [qr, factor] = factor_rows(G, scale.size() > 0 ? scale : scale_of(diagonal), cutoff);
  const Vector rotated = qr.apply(y, Transposed::kYes);
  return solved_form(std::make_shared<DenseCurvature>(gram(G), factor), G.transpose() * y, y.squaredNorm() + floor,
                     factor.solve_root(rotated.head(factor.rank())),
                     rotated.tail(y.size() - factor.rank()).squaredNorm() + floor);
}

QuadraticForm QuadraticForm::from_rows(const Matrix& G, const Vector& y, const Vector& weights, double rounding) {
  require(G.size() > 0, "G is {} × {}. It needs a row and a column.", G.rows(), G.cols());
  require_rows(G, y);
  require(weights.size() == 0 || weights.size() == y.size(), "there are {} weights for {} rows. Give one for each.",
          weights.size(), y.size());
  require_weights(weights);
  const Index d = G.cols();
  Matrix rows(G.rows(), d + 1);
  rows << G, y;
  const double total = weights.size() == 0 ? static_cast<double>(y.size()) : weights.sum();
  require_some_weight(total);
  if (weights.size() > 0) rows.array().colwise() *= weights.array().sqrt();
  rows = compressed(std::move(rows)) / std::sqrt(total);
  const double cutoff = detail::rows_cutoff(G.rows(), d, rounding);
  if (d > detail::kSmallForm && 2 * G.rows() < d) return dual_form(rows.leftCols(d), rows.col(d), cutoff);
  return detail::least_squares_form(rows.leftCols(d), rows.col(d), cutoff);
}

FormBuilder::FormBuilder(Index dimension, double rounding) : rounding_(rounding) {
  require(dimension > 0, "a form needs at least one feature.");
  detail::require_dense_size(dimension);
  buffer_.resize(2 * dimension + 256, dimension + 1);
}

void FormBuilder::add(const Vector& row, double target, double weight) {
  add(Matrix(row.transpose()), Vector(Vector::Constant(1, target)), weight);
}

void FormBuilder::add(const Matrix& rows, const Vector& targets, double weight) {
  require(rows.cols() + 1 == buffer_.cols(), "the row has {} entries, but the form has {} features.", rows.cols(),
          buffer_.cols() - 1);
  require_rows(rows, targets);
  require_weights(Vector::Constant(1, weight));
  for (Index i = 0; i < rows.rows(); ++i) {
    if (filled_ == buffer_.rows()) {
      filled_ = buffer_.cols();
      buffer_.topRows(filled_) = compressed(buffer_);
    }
    buffer_.row(filled_) << rows.row(i), targets[i];
    buffer_.row(filled_++) *= std::sqrt(weight);
  }
  rows_seen_ += rows.rows();
  total_weight_ += weight;
}

Matrix FormBuilder::folded_rows() const {
  require_some_weight(total_weight_);
  return compressed(buffer_.topRows(filled_)) / std::sqrt(total_weight_);
}

QuadraticForm FormBuilder::build() const {
  const Index d = buffer_.cols() - 1;
  const Matrix rows = folded_rows();
  return detail::least_squares_form(rows.leftCols(d), rows.col(d), detail::rows_cutoff(rows_seen_, d, rounding_));
}

}  // namespace incompat

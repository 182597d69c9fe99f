// Forms from rows, given all at once or as a stream. A stream is folded into triangular factors as it arrives.
#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "support/require.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

/// Rows with the same Gram matrix, and no more of them than columns.
Matrix compressed(Matrix rows) {
  if (rows.rows() <= rows.cols()) return rows;
  const Qr qr(std::move(rows));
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
  const Qr span(G.transpose());
  const Matrix R = span.R(span.size());
  const QuadraticForm small =
      least_squares_form(R.transpose(), y, cutoff, 0, Vector::Constant(R.rows(), std::max(R.norm(), 1e-300)));
  Vector optimum = Vector::Zero(G.cols());
  optimum.head(span.size()) = small.optimum();
  return solved_form(structured_curvature({.columns = G.transpose(), .rank = small.rank()}, G.cols()),
                     G.transpose() * y, small.c(), span.apply(optimum, Transposed::kNo), small.minimum());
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
  const double cutoff = rows_cutoff(G.rows(), d, rounding);
  if (d > kSmallForm && 2 * G.rows() < d) return dual_form(rows.leftCols(d), rows.col(d), cutoff);
  return least_squares_form(rows.leftCols(d), rows.col(d), cutoff);
}

FormBuilder::FormBuilder(Index dimension, double rounding) : rounding_(rounding) {
  require(dimension > 0, "a form needs at least one feature.");
  require_dense_size(dimension);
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
  return least_squares_form(rows.leftCols(d), rows.col(d), rows_cutoff(rows_seen_, d, rounding_));
}

SampledFormBuilder::SampledFormBuilder(Index dimension, double rounding) {
  constexpr Index kMostStreamed = 2048;
  require(dimension <= kMostStreamed,
          "{} features are past the limit of {} for a stream of draws. Use fewer, or give all the rows at once.",
          dimension, kMostStreamed);
  for (int group = 0; group < kGroups; ++group) groups_.emplace_back(dimension, rounding);
}

void SampledFormBuilder::add(const Vector& row, double target, double weight, std::optional<std::int64_t> group) {
  add(Matrix(row.transpose()), Vector(Vector::Constant(1, target)), weight, group);
}

void SampledFormBuilder::add(const Matrix& rows, const Vector& targets, double weight,
                             std::optional<std::int64_t> group) {
  require(rows.rows() > 0, "a draw has no row. Give it one or more.");
  groups_[group_of(group.value_or(draws_))].add(rows, targets, weight);
  ++draws_;
  if (weight == 0) return;
  rows_ += rows.rows();
  idle_rows_ += (rows.array() == 0).rowwise().all().count();
}

SampledForm SampledFormBuilder::build() const {
  require_some_weight(static_cast<double>(rows_));
  const Index d = groups_[0].buffer_.cols() - 1;
  Index height = 0;
  for (const FormBuilder& group : groups_) height = std::max(height, std::min(group.filled_, d + 1));
  Draws folded{.G = Matrix::Zero(kGroups * height, d),
               .y = Vector::Zero(kGroups * height),
               .weights = Vector::Zero(kGroups),
               .rows_per_draw = height,
               .rounding = groups_[0].rounding_};
  for (Index group = 0; group < kGroups; ++group) {
    folded.weights[group] = groups_[group].total_weight_;
    if (folded.weights[group] == 0) continue;
    const Matrix rows = groups_[group].folded_rows();
    folded.G.middleRows(group * height, rows.rows()) = rows.leftCols(d);
    folded.y.segment(group * height, rows.rows()) = rows.col(d);
  }
  return form_of_draws(std::move(folded), StreamCounts{draws_, rows_, idle_rows_});
}

}  // namespace incompat

// A sampled form from a stream of draws. Each group is folded into a triangular factor as its draws arrive.
#include "forms/sample.hpp"
#include "support/require.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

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
  require(rows_ > 0, "the form has no draw with a positive weight. Add one.");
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

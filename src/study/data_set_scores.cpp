#include "study/data_set_scores.hpp"

#include <algorithm>
#include <ranges>

namespace incompat::detail {
namespace {

using Reduction = DataSetRecord::Reduction;

/// Centres each column, and divides it by its spread. A constant column becomes 0.
Matrix standardised(Matrix records) {
  for (auto column : records.colwise()) {
    const bool is_constant = column.maxCoeff() - column.minCoeff() <= 256 * kFloat64 * column.cwiseAbs().maxCoeff();
    column = is_constant ? Vector::Zero(column.size()) : Vector(column.array() - column.mean()).stableNormalized();
  }
  return records * std::sqrt(static_cast<double>(records.rows()));
}

/// Each input gets the correlation plus its own influence on it. Their mean is the correlation, and their spread gives
/// its interval.
Vector correlations(const Matrix& records) {
  const Matrix z = standardised(records);
  Vector sum = Vector::Zero(z.rows());
  double counted = 0;
  for (Index i = 0; i + 1 < z.cols(); i += 2) {
    if (z.col(i).isZero(0) || z.col(i + 1).isZero(0)) continue;
    const Eigen::ArrayXd products = z.col(i).cwiseProduct(z.col(i + 1));
    sum.array() += products + products.mean() * (1 - z.middleCols(i, 2).rowwise().squaredNorm().array() / 2);
    counted += 1;
  }
  return counted > 0 && z.rows() > 2 ? Vector(sum / counted) : Vector();
}

/// Returns the fraction of each input's neighbours that get its prediction, or 0 if it has no neighbour.
Vector shares_predicted_alike(const Matrix& records, const std::vector<RecordedInput>& inputs) {
  const DataSetRecord& first = inputs[0].record;
  const Matrix points = (first.reduction == Reduction::kEqualsAgree ? records : standardised(records)).transpose();
  const auto distances_from = [&](Index i) -> Vector { return (points.colwise() - points.col(i)).colwise().norm(); };
  double largest = 0;
  for (Index i = 0; i < points.cols() && first.reach > 0; ++i)
    largest = std::max(largest, distances_from(i).maxCoeff());
  Vector shares(points.cols());
  for (Index i = 0; i < shares.size(); ++i) {
    const Vector distances = distances_from(i);
    double near = 0;
    double alike = 0;
    for (Index j = 0; j < shares.size(); ++j) {
      if (j == i || distances[j] > first.reach * largest) continue;
      near += 1;
      alike += static_cast<double>(inputs[j].predicted == inputs[i].predicted);
    }
    shares[i] = alike / std::max(1.0, near);
  }
  return shares;
}

}  // namespace

std::map<std::size_t, double> reduced(const std::vector<RecordedInput>& inputs) {
  if (inputs.size() < 2) return {};
  const auto [shortest, longest] = std::ranges::minmax(
      inputs | std::views::transform([](const RecordedInput& one) { return one.record.values.size(); }));
  // Curves of unlike length share their first steps. Maps of unlike length share nothing.
  const bool is_correlation = inputs[0].record.reduction == Reduction::kCorrelation;
  if (shortest != longest && !is_correlation) return {};
  Matrix records(std::ssize(inputs), shortest);
  for (Index i = 0; i < records.rows(); ++i) records.row(i) = inputs[i].record.values.head(shortest);
  const Vector values = is_correlation ? correlations(records) : shares_predicted_alike(records, inputs);
  std::map<std::size_t, double> by_position;
  for (Index i = 0; i < values.size(); ++i) by_position[inputs[i].position] = values[i];
  return by_position;
}

}  // namespace incompat::detail

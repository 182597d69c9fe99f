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

/// Where only equal records are neighbours, the inputs fall into groups, and no pair needs a look.
Vector shares_among_equals(const Matrix& points, const std::vector<RecordedInput>& inputs) {
  std::map<std::vector<double>, std::vector<Index>> groups;
  for (Index i = 0; i < points.cols(); ++i)
    groups[std::vector<double>(points.col(i).begin(), points.col(i).end())].push_back(i);
  Vector shares(points.cols());
  for (const auto& [record, members] : groups) {
    std::map<Index, double> predictions;
    for (const Index i : members) predictions[inputs[i].predicted] += 1;
    const double others = std::max(1.0, static_cast<double>(members.size() - 1));
    for (const Index i : members) shares[i] = (predictions[inputs[i].predicted] - 1) / others;
  }
  return shares;
}

/// Visits each pair of columns once. It goes block by block, so that the columns stay in the cache.
void for_each_squared_distance(const Matrix& points, const auto& visit) {
  constexpr Index kBlock = 32;
  for (Index start = 0; start < points.cols(); start += kBlock) {
    for (Index j = start + 1; j < points.cols(); ++j) {
      for (Index i = start; i < std::min(j, start + kBlock); ++i)
        visit(i, j, (points.col(i) - points.col(j)).squaredNorm());
    }
  }
}

/// Returns the fraction of each input's neighbours that get its prediction, or 0 if it has no neighbour.
Vector shares_predicted_alike(const Matrix& records, const std::vector<RecordedInput>& inputs) {
  const DataSetRecord& first = inputs[0].record;
  const Matrix points = (first.reduction == Reduction::kEqualsAgree ? records : standardised(records)).transpose();
  if (first.reach == 0) return shares_among_equals(points, inputs);
  double largest = 0;
  for_each_squared_distance(points, [&](Index, Index, double squared) { largest = std::max(largest, squared); });
  const double squared_reach = first.reach * first.reach * largest;
  Vector near = Vector::Zero(points.cols());
  Vector alike = near;
  for_each_squared_distance(points, [&](Index i, Index j, double squared) {
    const auto is_near = static_cast<double>(squared <= squared_reach);
    const double is_alike = is_near * static_cast<double>(inputs[i].predicted == inputs[j].predicted);
    near[i] += is_near;
    near[j] += is_near;
    alike[i] += is_alike;
    alike[j] += is_alike;
  });
  return alike.cwiseQuotient(near.cwiseMax(1.0));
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

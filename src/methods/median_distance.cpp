// Medians, from which kernels take their widths.
#include "methods/output_kernel.hpp"

#include <algorithm>
#include <bit>

namespace incompat::detail {
namespace {

/// Returns the k-th smallest pairwise difference (k from 0) without listing the pairs. Non-negative doubles are ordered
/// like their bit patterns, so a bisection on the bits ends on the exact value.
double nth_difference(const Vector& sorted, std::int64_t k) {
  std::uint64_t low = 0;
  auto high = std::bit_cast<std::uint64_t>(std::abs(sorted[sorted.size() - 1] - sorted[0]));
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto distance = std::bit_cast<double>(middle);
    std::int64_t within = 0;
    for (Index i = 0, j = 0; i < sorted.size(); ++i) {
      while (sorted[i] - sorted[j] > distance) ++j;
      within += i - j;
    }
    if (within > k) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return std::bit_cast<double>(low);
}

double median_distance(const Matrix& outputs) {
  const Index p = outputs.rows();
  if (outputs.cols() == 1) {
    Vector sorted = outputs.col(0);
    std::sort(sorted.data(), sorted.data() + sorted.size());
    const std::int64_t pairs = p * (p - 1) / 2;
    return (nth_difference(sorted, (pairs - 1) / 2) + nth_difference(sorted, pairs / 2)) / 2;
  }
  const Index count = std::min<Index>(p, 2000);
  Vector distances(count * (count - 1) / 2);
  Index at = 0;
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < i; ++j) distances[at++] = (outputs.row(i * p / count) - outputs.row(j * p / count)).norm();
  }
  return median_of(std::move(distances));
}

}  // namespace

double median_of(Vector values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

double typical_distance(const Matrix& outputs, double noise) {
  const double spread = (outputs.rowwise() - outputs.colwise().mean()).norm() / std::sqrt(outputs.rows());
  const double median = median_distance(outputs);
  if (median > noise) return median;
  const bool varies = outputs.colwise().maxCoeff() != outputs.colwise().minCoeff();
  return varies && spread > 0 ? std::max(spread, median) : 1;
}

}  // namespace incompat::detail

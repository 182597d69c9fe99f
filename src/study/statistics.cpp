#include "study/statistics.hpp"

#include <algorithm>

#include "analysis/jackknife.hpp"

namespace incompat::detail {

double quantile_of(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

Statistics statistics_of(std::vector<double> values) {
  Statistics result{.count = std::ssize(values)};
  if (values.empty()) return result;
  std::ranges::sort(values);
  result.mean = result.median = quantile_of(values, 0.5);
  if (values.size() == 1) return result;
  const Estimate mean = mean_of(Eigen::Map<const Vector>(values.data(), std::ssize(values)));
  result.mean = mean.value;
  result.low = mean.low;
  result.high = mean.high;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) result.quartiles.push_back(quantile_of(values, share));
  return result;
}

}  // namespace incompat::detail

#include "study/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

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

std::optional<double> p_of_zero_mean(const std::vector<double>& values) {
  if (values.size() < 2) return std::nullopt;
  const Eigen::Map<const Vector> sample(values.data(), std::ssize(values));
  const auto count = static_cast<double>(values.size());
  const double mean = sample.mean();
  if (mean == 0) return 1;
  const double t = std::abs(mean) / Vector(sample.array() - mean).stableNorm() * std::sqrt(count * (count - 1));
  if (!std::isfinite(t) || sample.minCoeff() == sample.maxCoeff()) return 0;
  return 2 * cdf(complement(boost::math::students_t(count - 1), t));
}

std::vector<std::optional<double>> holm_corrected(std::vector<std::optional<double>> family) {
  std::vector<std::pair<double, std::size_t>> tests;
  for (std::size_t i = 0; i < family.size(); ++i) {
    if (const std::optional<double>& p = family[i]) tests.emplace_back(*p, i);
  }
  std::ranges::sort(tests);
  double corrected = 0;
  auto left = static_cast<double>(tests.size());
  for (const auto& [p, position] : tests) {
    corrected = std::clamp(left * p, corrected, 1.0);
    family[position] = corrected;
    left -= 1;
  }
  return family;
}

}  // namespace incompat::detail

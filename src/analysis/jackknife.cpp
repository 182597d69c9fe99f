#include "analysis/jackknife.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

#include "forms/sample.hpp"

namespace incompat::detail {
namespace {

/// t^2 / (K (K - 1)), which turns a sum of squared deviations into a squared half-width.
double width_factor(Index count) {
  const auto n = static_cast<double>(count);
  // The quantile is found by iteration, and nearly every call asks for the same one.
  thread_local std::pair<Index, double> last{0, 0};
  if (last.first != count) last = {count, quantile(boost::math::students_t(n - 1), 0.975)};
  return last.second * last.second / (n * (n - 1));
}

}  // namespace

std::vector<int> groups_to_leave_out(std::span<const SampledForm> forms) {
  std::vector<int> groups;
  if (std::ranges::any_of(forms, [](const SampledForm& form) { return groups_in(form) < 2; })) return groups;
  for (int group = 0; group < kGroups; ++group) {
    if (std::ranges::any_of(forms, [&](const SampledForm& form) { return share_of(form, group) > 0; })) {
      groups.push_back(group);
    }
  }
  return groups;
}

Vector pseudo_values(double whole, const Vector& without_each) {
  return whole + static_cast<double>(without_each.size() - 1) * (whole - without_each.array());
}

Estimate mean_of(const Vector& values) {
  const double mean = values.mean();
  const double reach = std::sqrt(width_factor(values.size())) * Vector(values.array() - mean).stableNorm();
  return {mean, mean - reach, mean + reach};
}

Estimate widened(const Estimate& estimate, double factor) {
  const auto [value, low, high] = estimate;
  return {value, value - factor * (value - low), value + factor * (high - value)};
}

Estimate ratio_of(const Vector& numerator, const Vector& denominator) {
  if (numerator.isZero(0)) return {};
  if (!(denominator.mean() > 0)) return {0, 0, 1};
  const Vector top = numerator / denominator.mean();
  const Vector bottom = (denominator / denominator.mean()).array() - 1;
  const double ratio = top.mean();
  const double factor = width_factor(top.size());
  // The squared half-width of the denominator's interval, as a share of its mean. From 1 on, that interval holds 0.
  const double doubt = factor * bottom.squaredNorm();
  if (doubt >= 1) return {std::clamp(ratio, -1.0, 1.0), std::clamp(ratio, -1.0, 0.0), 1};
  // The interval holds the r for which mean(numerator - r denominator) cannot be told from 0: a quadratic in r - ratio.
  const Vector residual = (top.array() - ratio).matrix() - ratio * bottom;
  const double slope = factor * residual.dot(bottom);
  const double reach = std::sqrt(slope * slope + (1 - doubt) * factor * residual.squaredNorm());
  const auto bounded = [](double value) { return std::clamp(value, -1.0, 1.0); };
  return {bounded(ratio), bounded(ratio - (slope + reach) / (1 - doubt)),
          bounded(ratio - (slope - reach) / (1 - doubt))};
}

}  // namespace incompat::detail

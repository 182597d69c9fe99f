#include "tradeoffs/attribution_builder.hpp"
#include "support/ranks.hpp"

#include <algorithm>
#include <span>

namespace incompat::detail {
namespace {

/// Ties are broken within this fraction of the largest value, which is enough to keep neighbours apart in a double.
constexpr double kTieBreak = 1e-6;

/// In a concentrated attribution, all features but the largest hold at most this much together.
constexpr double kLeftOver = 1e-13;

}  // namespace

AttributionBuilder::AttributionBuilder(Index features, Order active)
    : active_(std::move(active)), is_inert_(features, true) {
  for (const Index feature : active_) is_inert_[feature] = false;
}

Order AttributionBuilder::order_of(const Vector& attribution) const {
  Order order = indices_below(attribution.size());
  // Active features at 0 come after the inert ones, so that those stay together.
  std::ranges::stable_sort(order, std::greater{},
                           [&](Index i) { return std::pair<double, bool>(attribution[i], is_inert_[i]); });
  return order;
}

std::optional<Index> AttributionBuilder::above_inert(const Order& order) const {
  const auto is_inert = [&](Index feature) { return is_inert_[feature]; };
  const auto first = std::ranges::find_if(order, is_inert);
  if (!std::all_of(first, first + (std::ssize(order) - std::ssize(active_)), is_inert)) return std::nullopt;
  return first - order.begin();
}

Vector AttributionBuilder::ranks(const Order& order) const {
  const std::optional<Index> above = above_inert(order);
  Vector values = Vector::Zero(std::ssize(order));
  Index rank = above.value_or(values.size());
  for (const Index feature : order) {
    if (above && is_inert_[feature]) continue;
    if (rank == 0) --rank;
    values[feature] = static_cast<double>(rank--);
  }
  return values;
}

Vector AttributionBuilder::spread_out(const Vector& of_active) const {
  Vector values = Vector::Zero(std::ssize(is_inert_));
  values(active_) = of_active;
  return values;
}

Vector AttributionBuilder::untied(Vector values, const Order& order) const {
  const double size = values.isZero(0) ? 1 : values.cwiseAbs().maxCoeff();
  const double least_gap = kTieBreak * size / static_cast<double>(values.size());
  for (std::size_t place = 1; place < order.size(); ++place) {
    const bool are_inert = is_inert_[order[place - 1]] && is_inert_[order[place]];
    if (!are_inert && values[order[place - 1]] - values[order[place]] < least_gap)
      return values + least_gap * ranks(order);
  }
  return values;
}

Vector AttributionBuilder::untied(const Vector& values) const {
  const Vector held = spread_out(values(active_));
  return untied(held, order_of(held));
}

Vector AttributionBuilder::concentrated(const Vector& attribution) const {
  const Order order = order_of(attribution);
  const auto count = static_cast<double>(order.size());
  // The values keep their proportions too, so that their sums over cells keep their order.
  const double largest = attribution.isZero(0) ? 1 : attribution.cwiseAbs().maxCoeff();
  Vector values = kLeftOver / count * (attribution / largest + kTieBreak / count * ranks(order));
  const bool last_has_most = values[order.back()] < 0 && -attribution[order.back()] > attribution[order.front()];
  values[last_has_most ? order.back() : order.front()] = last_has_most ? -1 : 1;
  return values;
}

Vector AttributionBuilder::thinned(const Vector& attribution, Index count) const {
  Vector sizes = attribution.cwiseAbs();
  std::nth_element(sizes.begin(), sizes.begin() + count, sizes.end(), std::greater{});
  const Eigen::ArrayXd left = (attribution.array().abs() - sizes[count]).max(0);
  return untied(attribution.array().sign() * left, order_of(attribution));
}

Vector AttributionBuilder::rearranged(const Vector& values, const Order& order) const {
  Vector sorted = values(active_);
  std::ranges::sort(std::span(sorted.data(), sorted.size()), std::greater{});
  const Index above = above_inert(order).value_or(0);
  const bool has_inert = active_.size() < order.size();
  Vector dealt = Vector::Zero(values.size());
  Index next = 0;
  for (const Index feature : order) {
    if (is_inert_[feature]) continue;
    dealt[feature] = sorted[next];
    if (has_inert) dealt[feature] = next < above ? std::max(0.0, sorted[next]) : std::min(0.0, sorted[next]);
    ++next;
  }
  return above_inert(order) ? untied(dealt, order) : untied(dealt);
}

Vector AttributionBuilder::rearranged_with_inert(Vector values, const Order& order) {
  std::ranges::sort(std::span(values.data(), values.size()), std::greater{});
  Vector dealt(values.size());
  dealt(order) = values + kTieBreak * values.cwiseAbs().maxCoeff() * Vector::LinSpaced(values.size(), 1, 0);
  return dealt;
}

Vector AttributionBuilder::blend(const Vector& from, const Vector& to, double fraction) const {
  const double length = from.isZero(0) ? 1 : from.stableNorm();
  return untied((1 - fraction) * from + fraction * length * to.stableNormalized());
}

}  // namespace incompat::detail

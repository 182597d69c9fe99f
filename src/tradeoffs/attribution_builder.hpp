/// Builds attributions from orders and from other attributions.
///
/// The results hold the inert features at 0 and have no other ties, so that each stands for exactly one order. The
/// features that are not inert are called *active*.
#pragma once

#include "forms/linalg.hpp"

namespace incompat::detail {

class AttributionBuilder {
 public:
  AttributionBuilder(Index features, Order active);

  [[nodiscard]] const Order& active() const { return active_; }

  /// Returns the features by falling value.
  [[nodiscard]] Order order_of(const Vector& attribution) const;

  /// Returns how many active features come before the inert ones, or nothing if the inert ones are scattered.
  [[nodiscard]] std::optional<Index> above_inert(const Order& order) const;

  /// Returns whole numbers that fall along the order. The inert features get 0, unless the order scatters them.
  [[nodiscard]] Vector ranks(const Order& order) const;

  /// Extends values on the active features with zeros. Ties stay as they are.
  [[nodiscard]] Vector spread_out(const Vector& of_active) const;

  /// Extends values on the active features with zeros, and breaks their ties.
  [[nodiscard]] Vector from_active(const Vector& of_active) const { return untied(spread_out(of_active)); }

  /// Breaks ties by amounts that are too small to move another score. The values must not rise along `order`.
  [[nodiscard]] Vector untied(Vector values, const Order& order) const;
  [[nodiscard]] Vector untied(const Vector& values) const;

  /// Keeps the order, and puts nearly everything on the feature with the largest absolute value.
  [[nodiscard]] Vector concentrated(const Vector& attribution) const;

  /// Keeps the order, and soft-thresholds the values so that only `count` features keep any.
  [[nodiscard]] Vector thinned(const Vector& attribution, Index count) const;

  /// Reassigns the active features' values so that they fall along another order.
  [[nodiscard]] Vector rearranged(const Vector& values, const Order& order) const;

  /// Reassigns all values, the inert features' too, for a score in which those are not inert.
  [[nodiscard]] static Vector rearranged_with_inert(Vector values, const Order& order);

  /// Returns the point at this fraction of the way from `from` to `to`, after scaling `to` to the length of `from`.
  [[nodiscard]] Vector blend(const Vector& from, const Vector& to, double fraction) const;

 private:
  Order active_;
  std::vector<bool> is_inert_;
};

}  // namespace incompat::detail

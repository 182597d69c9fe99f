/// Making attributions from orders and from each other. All keep the inert features at 0, and have no other ties.
#pragma once

#include "forms/linalg.hpp"

namespace incompat::detail {

class Shapes {
 public:
  Shapes(Index features, Order active);

  [[nodiscard]] const Order& active() const { return active_; }

  /// The features by falling value.
  [[nodiscard]] Order order_of(const Vector& attribution) const;

  /// How many active features come before the inert ones; empty if those do not stand together.
  [[nodiscard]] std::optional<Index> above_inert(const Order& order) const;

  /// Whole numbers in this order. Only where it scatters the inert features are they not 0.
  [[nodiscard]] Vector ranks(const Order& order) const;

  /// From values on the active features.
  [[nodiscard]] Vector spread_out(const Vector& of_active) const;

  /// Values that do not rise along the order, with its ties settled by amounts too small to move another score.
  [[nodiscard]] Vector untied(Vector values, const Order& order) const;
  [[nodiscard]] Vector untied(const Vector& values) const;

  /// The same order, with as good as everything on the feature that has most.
  [[nodiscard]] Vector concentrated(const Vector& attribution) const;

  /// The same order, with every size lessened alike, so that only `count` features keep any.
  [[nodiscard]] Vector thinned(const Vector& attribution, Index count) const;

  /// The values of one attribution, dealt out in another order.
  [[nodiscard]] Vector rearranged(const Vector& values, const Order& order) const;

  /// The same for a score that sees every feature, so that the inert ones too get their places.
  [[nodiscard]] static Vector dealt_out(Vector values, const Order& order);

  /// This share of the way from one attribution to another, which is first scaled to the length of the one.
  [[nodiscard]] Vector blend(const Vector& from, const Vector& to, double share) const;

 private:
  [[nodiscard]] Vector without_inert(const Vector& values) const { return spread_out(values(active_)); }

  Order active_;
  std::vector<bool> is_inert_;
};

}  // namespace incompat::detail

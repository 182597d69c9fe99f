/// The values that suit some forms best, among those that keep a given order: an isotonic regression.
#pragma once

#include "incompat/forms/quadratic_form.hpp"
#include "orders/space.hpp"

namespace incompat::detail {

/// The forms are on the active features, and each has a gain. They are scaled to count alike.
class OrderFit {
 public:
  explicit OrderFit(std::vector<QuadraticForm> forms);

  /// The mean of the forms' optima.
  [[nodiscard]] const Vector& target() const { return target_; }

  /// The best values that do not rise along `order`. With `above`, that many are at least 0 and the others at most 0.
  [[nodiscard]] Vector fitted(const Order& order, std::optional<Index> above) const;

  /// Rewards an order by what these values, dealt out in it, would earn: about the sum of their cosines with the
  /// optima.
  [[nodiscard]] Guide guide(const Vector& values) const;

 private:
  [[nodiscard]] Vector apply(const Vector& x) const;
  [[nodiscard]] Vector projected(const Vector& values, const Order& order, std::optional<Index> above) const;

  std::vector<QuadraticForm> forms_;
  std::vector<double> scales_;  ///< that give each A a mean eigenvalue of 1
  Vector pull_;                 ///< the mean of the b, each at unit gain
  Vector target_;
  double stiffest_ = 0;  ///< the largest eigenvalue of the mean A
  bool ignores_level_ = false;
};

}  // namespace incompat::detail

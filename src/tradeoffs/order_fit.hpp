/// An isotonic regression: among the values that keep a given order, those that minimise a sum of quadratic forms.
#pragma once

#include "incompat/forms/quadratic_form.hpp"
#include "orders/space.hpp"

namespace incompat::detail {

/// The forms are on the active features, and each has a gain. They are scaled to count alike.
class OrderFit {
 public:
  explicit OrderFit(std::vector<QuadraticForm> forms);

  /// Returns the mean of the forms' optima.
  [[nodiscard]] const Vector& target() const { return target_; }

  /// Returns the best values that do not rise along `order`. With `above`, the first so many are at least 0 and the
  /// others at most 0, which leaves a place for the inert features' zeros.
  [[nodiscard]] Vector fitted(const Order& order, std::optional<Index> above) const;

  /// Returns a guide that rewards an order by how well these values, sorted along it, suit the forms. The reward is
  /// about the sum of their cosines with the optima.
  [[nodiscard]] Guide guide(const Vector& values) const;

 private:
  [[nodiscard]] Vector apply(const Vector& x) const;
  [[nodiscard]] Vector projected(const Vector& values, const Order& order, std::optional<Index> above) const;

  std::vector<QuadraticForm> forms_;
  std::vector<double> scales_;  ///< these give each form's A a mean eigenvalue of 1
  Vector pull_;                 ///< the mean of the b, each at unit gain
  Vector target_;
  double largest_eigenvalue_ = 0;  ///< of the mean of the scaled A
  bool ignores_level_ = false;
};

}  // namespace incompat::detail

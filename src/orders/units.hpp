/// One resolution of a search. Its *units* are groups of active features that move together, or single features.
#pragma once

#include "orders/space.hpp"

namespace incompat::detail {

/// An order of units. The inert features move in one run.
struct UnitOrder {
  Order units;
  Index above = 0;  ///< how many active features come before that run
};

class UnitLevel {
 public:
  /// `labels` has a group for each active feature. Within a unit, the features keep the order that they have in
  /// `within`, which lists them all. The space must outlive this.
  UnitLevel(const OrderSpace& space, const Order& labels, Order within);

  [[nodiscard]] Index units() const { return std::ssize(labels_); }
  [[nodiscard]] Index unit_of(Index feature) const { return unit_of_[feature]; }
  [[nodiscard]] Index label_of(Index unit) const { return labels_[unit]; }
  [[nodiscard]] std::span<const Index> members(Index unit) const {
    return std::span(members_).subspan(firsts_[unit], firsts_[unit + 1] - firsts_[unit]);
  }

  /// Returns the order of units that is nearest to an order of features: by their members' mean place.
  [[nodiscard]] UnitOrder nearest_to(const Steps& steps) const;
  [[nodiscard]] Steps steps_of(const UnitOrder& order) const;

  /// Returns the first `size` active features of an order, as one row.
  [[nodiscard]] BitRows top_of(const Order& units, Index size) const;

 private:
  const OrderSpace* space_;
  Order labels_;
  Order unit_of_;
  Order members_;
  Order firsts_;  ///< of each unit among the members, and then their number
};

}  // namespace incompat::detail

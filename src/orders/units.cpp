#include "orders/units.hpp"

#include "support/ranks.hpp"

namespace incompat::detail {

UnitLevel::UnitLevel(const OrderSpace& space, const Order& labels, Order within)
    : space_(&space), unit_of_(space.active()), members_(std::move(within)) {
  std::ranges::stable_sort(members_, {}, [&](Index feature) { return labels[feature]; });
  for (Index place = 0; place < space.active(); ++place) {
    const Index feature = members_[place];
    if (labels_.empty() || labels_.back() != labels[feature]) {
      labels_.push_back(labels[feature]);
      firsts_.push_back(place);
    }
    unit_of_[feature] = units() - 1;
  }
  firsts_.push_back(space.active());
}

UnitOrder UnitLevel::nearest_to(const Steps& steps) const {
  Vector earliness = Vector::Zero(units());
  Index moved = 0;
  Index inert_moved = 0;
  Index above = 0;
  for (const Index step : steps) {
    if (step != kInertStep) {
      earliness[unit_of(step)] -= static_cast<double>(moved++) / static_cast<double>(members(unit_of(step)).size());
    } else if (inert_moved++ == space_->inert() / 2) {
      above = moved;
    }
  }
  return {descending_order(earliness), above};
}

Steps UnitLevel::steps_of(const UnitOrder& order) const {
  Steps steps;
  steps.reserve(space_->features());
  for (const Index unit : order.units) std::ranges::copy(members(unit), std::back_inserter(steps));
  steps.insert(steps.begin() + order.above, space_->inert(), kInertStep);
  return steps;
}

BitRows UnitLevel::top_of(const Order& units, Index size) const {
  BitRows top(1, space_->active());
  for (const Index unit : units) {
    for (const Index feature : members(unit)) {
      if (size-- == 0) return top;
      top.set(0, feature);
    }
  }
  return top;
}

}  // namespace incompat::detail

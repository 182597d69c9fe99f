/// A goal as a sum over the points of its curves, for the searches that improve one order step by step.
///
/// A probability lies near 0 or 1 along most of a curve, where no small change of the order moves it. So these searches
/// spend their passes on the few points that are *sensitive*.
#pragma once

#include "orders/seen_masks.hpp"
#include "orders/units.hpp"

namespace incompat::detail {

struct CurvePoint {
  Index size;     ///< the number of active features in the top set
  double weight;  ///< of the output there, in the goal; negative where lower is better

  /// Where the point lies along the order, as a quantile of the normal law. That scale stretches both ends, where one
  /// step changes a set most.
  double place;
};

/// All that a goal reads of one column, either as the top sets are kept or as they are removed.
class GoalCurve {
 public:
  GoalCurve(const SeenMasks& seen, const OrderScore& score);

  [[nodiscard]] Index column() const { return column_; }
  [[nodiscard]] bool is_probability() const { return link_.is_probability(); }
  [[nodiscard]] bool removes() const { return removes_; }

  /// By rising size, without the two ends, which no order changes.
  [[nodiscard]] const std::vector<CurvePoint>& points() const { return points_; }
  void add(Index size, double weight, Index active);

  /// Returns an output's *merit* at a point: its log-odds if it is a probability, turned so that higher is better.
  [[nodiscard]] double merit_of(const CurvePoint& point, double output) const;

  /// Returns what a point adds to the goal, and how quickly that grows with its merit. A probability's sigmoid is made
  /// wider by `temperature`, so that a point counts before it has begun to move.
  [[nodiscard]] double worth(const CurvePoint& point, double merit, double temperature) const;
  [[nodiscard]] double sensitivity(const CurvePoint& point, double merit, double temperature) const;

 private:
  Index column_;
  bool removes_;
  Link link_;
  double unit_;  ///< of a merit, in outputs that are no probabilities
  std::vector<CurvePoint> points_;
};

/// Returns the curves of a goal in score units, for orders with `above` active features before the inert ones.
[[nodiscard]] std::vector<GoalCurve> curves_of(const SeenMasks& seen, const Goal& goal, Index above);

/// Returns about the quantile of the normal law at 1 - fraction, so that the front of an order is highest.
[[nodiscard]] double place_at(double fraction);

/// Returns a position among the weights, for a number from 0 to 1, with a chance in proportion to each weight.
[[nodiscard]] Index position_by_weight(const Vector& weights, double uniform);

/// Returns the mask that a curve reads at one point of an order.
[[nodiscard]] BitRows mask_at(const GoalCurve& curve, const CurvePoint& point, const UnitLevel& level,
                              const Order& units);

/// An order's value for a goal, from a few of its points. They lie closest at the ends, where most is won or lost.
struct Glance {
  double value = 0;
  double bound = 0;  ///< the most that the value could be; infinite unless the outputs are probabilities
};

/// Returns nothing if the budget does not cover it.
[[nodiscard]] std::optional<Glance> glance_at(SeenMasks& seen, const UnitLevel& level, const Goal& goal,
                                              const UnitOrder& order);

/// Follows the gradients of a goal in score units, and returns the order that they lead to, whose masks it has not run.
/// Returns nothing if the game has no gradients that are of use. It moves less if the start `is_near` a good order.
[[nodiscard]] std::optional<UnitOrder> descend(SeenMasks& seen, const UnitLevel& level, const Goal& goal,
                                               const UnitOrder& start, Index gradients, bool is_near,
                                               SearchRandom& random);

/// Exchanges pairs of units while that gains, and runs the masks of the result, all within `passes`.
[[nodiscard]] UnitOrder swap_units(SeenMasks& seen, const UnitLevel& level, const Goal& goal, UnitOrder start,
                                   Index passes, SearchRandom& random);

}  // namespace incompat::detail

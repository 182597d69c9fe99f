#include "orders/curves.hpp"

#include <algorithm>

namespace incompat::detail {
namespace {

/// Log-odds are told apart up to where single precision loses them.
constexpr double kLeastProbability = 1e-7;

/// A point that is lost for now stays as sensitive as one of this merit, since all of its weight is still to be won.
constexpr double kLeastMerit = -8;

/// Other outputs get merits of about a probability's size: this many units span their range.
constexpr double kUnitsInRange = 8;

double logistic(double merit) { return 1 / (1 + std::exp(-merit)); }

}  // namespace

GoalCurve::GoalCurve(const SeenMasks& seen, const OrderScore& score)
    : column_(score.output),
      removes_(score.removes),
      link_(seen, score.output, kLeastProbability),
      unit_(std::max((seen.highest(column_) - seen.lowest(column_)) / kUnitsInRange,
                     std::numeric_limits<double>::min())) {}

void GoalCurve::add(Index size, double weight, Index active) {
  if (size == 0 || size == active) return;
  const auto point = std::ranges::lower_bound(points_, size, {}, &CurvePoint::size);
  if (point != points_.end() && point->size == size) {
    point->weight += weight;
  } else {
    points_.insert(point, {size, weight, place_at(static_cast<double>(size) / static_cast<double>(active))});
  }
}

double GoalCurve::merit_of(const CurvePoint& point, double output) const {
  return std::copysign(1.0, point.weight) * (link_.is_probability() ? link_.from_output(output) : output / unit_);
}

double GoalCurve::worth(const CurvePoint& point, double merit, double temperature) const {
  return std::abs(point.weight) * (link_.is_probability() ? logistic(merit / temperature) : merit * unit_);
}

double GoalCurve::sensitivity(const CurvePoint& point, double merit, double temperature) const {
  if (!link_.is_probability()) return std::abs(point.weight) * unit_;
  const double chance = logistic(std::max(merit, kLeastMerit) / temperature);
  return std::abs(point.weight) * chance * (1 - chance) / temperature;
}

std::vector<GoalCurve> curves_of(const SeenMasks& seen, const Goal& goal, Index above) {
  const OrderSpace& space = seen.space();
  std::vector<GoalCurve> curves;
  for (const std::size_t s : goal.scores()) {
    const OrderScore& score = space.scores()[s];
    auto curve = std::ranges::find_if(
        curves, [&](const GoalCurve& one) { return one.column() == score.output && one.removes() == score.removes; });
    if (curve == curves.end()) curve = curves.emplace(curve, seen, score);
    for (Index k = 0; k <= space.features(); ++k) {
      if (score.weights[k] == 0) continue;
      const Index size = k <= above ? k : std::max(above, k - space.inert());
      curve->add(size, goal.weights[static_cast<Index>(s)] * score.weights[k], space.active());
    }
  }
  std::erase_if(curves, [](const GoalCurve& curve) { return curve.points().empty(); });
  return curves;
}

BitRows mask_at(const GoalCurve& curve, const CurvePoint& point, const UnitLevel& level, const Order& units) {
  const BitRows top = level.top_of(units, point.size);
  return curve.removes() ? top.flipped() : top;
}

std::optional<Glance> glance_at(SeenMasks& seen, const UnitLevel& level, const Goal& goal, const UnitOrder& order) {
  Glance glance;
  for (const GoalCurve& curve : curves_of(seen, goal, order.above)) {
    const Index count = std::ssize(curve.points());
    Order chosen;
    for (Index i = 0; 2 * i < count; i = std::max(i + 1, 5 * i / 2)) chosen.insert(chosen.end(), {i, count - 1 - i});
    BitRows masks(std::ssize(chosen), seen.space().active());
    for (Index row = 0; row < masks.rows(); ++row) {
      std::ranges::copy(mask_at(curve, curve.points()[chosen[row]], level, order.units).words(0),
                        masks.words(row).begin());
    }
    if (!seen.run(masks)) return std::nullopt;
    for (Index i = 0; i < count; ++i) {
      const Index nearest =
          std::ranges::min_element(chosen, {}, [&](Index j) { return std::abs(j - i); }) - chosen.begin();
      const double weight = curve.points()[i].weight;
      glance.value += weight * seen.find_output(seen.keys().of(masks, nearest), curve.column()).value();
      glance.bound += curve.is_probability() ? std::max(0.0, weight) : HUGE_VAL;
    }
  }
  return glance;
}

/// This is Tukey's lambda law, which is within a hundredth or two of the normal one and has a closed form.
double place_at(double fraction) { return 4.91 * (std::pow(1 - fraction, 0.14) - std::pow(fraction, 0.14)); }

Index position_by_weight(const Vector& weights, double uniform) {
  double left = uniform * weights.sum();
  Index last = 0;
  for (Index position = 0; position < weights.size() && left >= 0; ++position) {
    if (weights[position] > 0) last = position;
    left -= weights[position];
  }
  return last;
}

}  // namespace incompat::detail

// Improving an order by exchanging two units. An exchange changes every top set between their places, but most are
// turned down after one pass, at a sensitive point. One that gains there is tried at a few more points, and the rest
// are interpolated. Only the last order is run whole.
#include "orders/curves.hpp"
#include "support/interrupt.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

constexpr double kSwapTemperature = 1.5;

/// So many exchanges are run at one point in one batch, and the best few are followed up.
constexpr Index kSwapsInBatch = 6;
constexpr std::size_t kSwapsFollowed = 2;

/// Units are drawn from within about this fraction of the order from the point.
constexpr double kSwapReach = 0.1;

/// An exchange is run at up to kMostChecks more points, until those speak for this fraction of the sensitivity that it
/// touches. A point speaks for its neighbours within about kSpeaksFor of the order.
constexpr int kMostChecks = 6;
constexpr double kSpokenFor = 0.7;
constexpr double kSpeaksFor = 0.04;

constexpr Index kMostInBatch = kSwapsInBatch + 2 * Index{kSwapsFollowed} * kMostChecks;

/// Far from any point that was run, the interpolated change shrinks to 0 as if a point of this weight showed none.
constexpr double kWeightOfNoChange = 0.3;

/// An order whose masks have not been run is first read at every so many points.
constexpr Index kFirstStride = 4;

/// The search ends after so many batches in a row that ran no new mask.
constexpr int kMostIdleBatches = 30;

class Swaps {
 public:
  Swaps(SeenMasks& seen, const UnitLevel& level, const Goal& goal, UnitOrder start)
      : seen_(&seen), level_(&level), curves_(curves_of(seen, goal, start.above)), order_(std::move(start)) {
    for (const GoalCurve& curve : curves_) {
      for (const CurvePoint& point : curve.points()) points_.push_back({&curve, point});
    }
    merits_ = Vector::Zero(std::ssize(points_));
    is_known_.assign(points_.size(), false);
  }

  /// Reads the merits that are known already, and enough others to interpolate the rest.
  bool read_start() {
    const BitRows masks = masks_at(indices_below(merits_.size()), order_.units);
    Order sample;
    for (Index i = 0; i < merits_.size(); i += kFirstStride) sample.push_back(i);
    if (points_.empty() || !seen_->run(masks.select(sample))) return false;
    Changes known;
    for (Index i = 0; i < merits_.size(); ++i) {
      const std::optional<double> merit = merit_of(i, masks, i);
      is_known_[i] = merit.has_value();
      if (merit) known.emplace_back(i, *merit);
    }
    merits_ = spread(known, indices_below(merits_.size()), std::numeric_limits<double>::min());
    return true;
  }

  /// Returns the passes that it would take to run the order whole.
  [[nodiscard]] Index unknown() const { return std::ranges::count(is_known_, false); }
  [[nodiscard]] const UnitOrder& order() const { return order_; }

  void run_batch(SearchRandom& random) {
    const Index at = position_by_weight(sensitivities().cwiseAbs2(), random.uniform());
    if (!refresh(at)) return;
    const std::vector<Swap> swaps = swaps_across(at, random);
    BitRows masks(std::ssize(swaps), seen_->space().active());
    for (Index row = 0; row < masks.rows(); ++row) {
      std::ranges::copy(masks_at({at}, swapped(swaps[row])).words(0), masks.words(row).begin());
    }
    if (!seen_->run(masks)) return;
    Vector gains(masks.rows());
    for (Index row = 0; row < masks.rows(); ++row) gains[row] = merit_of(at, masks, row).value() - merits_[at];
    const Order best = descending_order(gains);
    for (std::size_t i = 0; i < std::min(kSwapsFollowed, best.size()) && gains[best[i]] > 0; ++i) {
      take_if_better(swaps[best[i]], at);
    }
  }

 private:
  struct Point {
    const GoalCurve* curve;
    CurvePoint of_curve;
  };

  using Swap = std::array<Index, 2>;                      ///< two places in the order of units, the earlier first
  using Changes = std::vector<std::pair<Index, double>>;  ///< a number at each of some points

  [[nodiscard]] Order swapped(const Swap& swap) const {
    Order units = order_.units;
    std::swap(units[swap[0]], units[swap[1]]);
    return units;
  }

  /// Returns how many active features come before a place in the order of units.
  [[nodiscard]] Index features_before(Index place) const {
    Index count = 0;
    for (const Index unit : std::span(order_.units).first(place)) count += std::ssize(level_->members(unit));
    return count;
  }

  [[nodiscard]] BitRows masks_at(const Order& points, const Order& units) const {
    BitRows masks(std::ssize(points), seen_->space().active());
    for (Index row = 0; row < masks.rows(); ++row) {
      const auto& [curve, point] = points_[points[row]];
      std::ranges::copy(mask_at(*curve, point, *level_, units).words(0), masks.words(row).begin());
    }
    return masks;
  }

  [[nodiscard]] std::optional<double> merit_of(Index point, const BitRows& masks, Index row) const {
    const auto& [curve, of_curve] = points_[point];
    const std::optional<double> output = seen_->find_output(seen_->keys().of(masks, row), curve->column());
    return output ? std::optional(curve->merit_of(of_curve, *output)) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> run_point(Index point, const Order& units) {
    const BitRows mask = masks_at({point}, units);
    seen_->run(mask);
    return merit_of(point, mask, 0);
  }

  /// Replaces an interpolated merit with the true one. Returns whether the budget allowed that.
  bool refresh(Index point) {
    const std::optional<double> merit = is_known_[point] ? merits_[point] : run_point(point, order_.units);
    merits_[point] = merit.value_or(merits_[point]);
    is_known_[point] = merit.has_value();
    return merit.has_value();
  }

  [[nodiscard]] Vector sensitivities() const {
    Vector found(merits_.size());
    for (Index i = 0; i < found.size(); ++i) {
      found[i] = points_[i].curve->sensitivity(points_[i].of_curve, merits_[i], kSwapTemperature);
    }
    return found.stableNormalized();
  }

  [[nodiscard]] double likeness(Index one, Index other) const {
    if (points_[one].curve != points_[other].curve) return 0;
    const auto apart = static_cast<double>(std::abs(points_[one].of_curve.size - points_[other].of_curve.size));
    return std::exp(-apart / (kSpeaksFor * static_cast<double>(seen_->space().active())));
  }

  /// Interpolates numbers at some points to the `wanted` ones. It is 0 at all others.
  [[nodiscard]] Vector spread(const Changes& known, const Order& wanted, double weight_of_zero) const {
    Vector values = Vector::Zero(merits_.size());
    for (const Index point : wanted) {
      double weights = weight_of_zero;
      for (const auto& [other, value] : known) {
        values[point] += likeness(point, other) * value;
        weights += likeness(point, other);
      }
      values[point] /= weights;
    }
    for (const auto& [point, value] : known) values[point] = value;
    return values;
  }

  [[nodiscard]] double gain_of(const Vector& changes, const Order& touched) const {
    double gain = 0;
    for (const Index i : touched) {
      const auto& [curve, point] = points_[i];
      gain += curve->worth(point, merits_[i] + changes[i], kSwapTemperature) -
              curve->worth(point, merits_[i], kSwapTemperature);
    }
    return gain;
  }

  /// Draws exchanges of a unit in the point's top set with one outside it. No unit is in two of them.
  [[nodiscard]] std::vector<Swap> swaps_across(Index point, SearchRandom& random) const {
    const Index units = level_->units();
    Index inside = 0;
    for (Index left = points_[point].of_curve.size; inside + 1 < units && left > 0; ++inside) {
      left -= std::ssize(level_->members(order_.units[inside]));
    }
    const auto falling = [&](Index count) -> Vector {
      const double reach =
          std::max(1.0, std::min(kSwapReach * static_cast<double>(units), static_cast<double>(count) / 2));
      return (-Eigen::ArrayXd::LinSpaced(count, 0, static_cast<double>(count - 1)) / reach).exp();
    };
    std::array chances{falling(inside), falling(units - inside)};
    const auto draw = [&](Vector& of_side) {
      const Index distance = position_by_weight(of_side, random.uniform());
      of_side[distance] = 0;
      return distance;
    };
    std::vector<Swap> swaps(std::min({kSwapsInBatch, inside, units - inside}));
    for (Swap& swap : swaps) swap = {inside - 1 - draw(chances[0]), inside + draw(chances[1])};
    return swaps;
  }

  /// Returns the point whose sensitivity the points that were run speak for least, or nothing once they suffice.
  [[nodiscard]] std::optional<Index> next_to_check(const Changes& changes, const Order& touched) const {
    const Vector all = sensitivities()(touched);
    Vector unspoken = all;
    for (Index i = 0; i < all.size(); ++i) {
      for (const auto& change : changes) {
        unspoken[i] = std::min(unspoken[i], all[i] * (1 - likeness(touched[i], change.first)));
      }
    }
    if (unspoken.sum() <= (1 - kSpokenFor) * all.sum()) return std::nullopt;
    Index most = 0;
    unspoken.maxCoeff(&most);
    return touched[most];
  }

  void take_if_better(const Swap& swap, Index first_point) {
    const Index from = features_before(swap[0]);
    const Index to = features_before(swap[1] + 1);
    Order touched = indices_below(merits_.size());
    std::erase_if(touched, [&](Index i) { return points_[i].of_curve.size <= from || points_[i].of_curve.size >= to; });
    const Order units = swapped(swap);
    Changes changes;
    std::optional<Index> point = first_point;
    for (int check = 0; check <= kMostChecks && point; ++check, point = next_to_check(changes, touched)) {
      const std::optional<double> merit = refresh(*point) ? run_point(*point, units) : std::nullopt;
      if (!merit) return;
      changes.emplace_back(*point, *merit - merits_[*point]);
      if (gain_of(spread(changes, touched, kWeightOfNoChange), touched) <= 0) return;
    }
    merits_ += spread(changes, touched, kWeightOfNoChange);
    order_.units = units;
    for (const Index i : touched) is_known_[i] = false;
    for (const auto& change : changes) is_known_[change.first] = true;
  }

  SeenMasks* seen_;
  const UnitLevel* level_;
  std::vector<GoalCurve> curves_;
  UnitOrder order_;
  std::vector<Point> points_;
  Vector merits_;
  std::vector<bool> is_known_;  ///< whether a merit is the order's own, and not interpolated
};

}  // namespace

UnitOrder swap_units(SeenMasks& seen, const UnitLevel& level, const Goal& goal, UnitOrder start, Index passes,
                     SearchRandom& random) {
  const Index limit = seen.spent() + std::min(passes, seen.left());
  Swaps swaps(seen, level, goal, std::move(start));
  if (level.units() > 1 && swaps.read_start()) {
    // A batch may leave more points unknown than it found, so the last order that can still be paid for is kept.
    UnitOrder affordable = swaps.order();
    for (int idle = 0; idle < kMostIdleBatches && seen.spent() + swaps.unknown() <= limit;) {
      allow_interrupt();
      affordable = swaps.order();
      if (seen.spent() + swaps.unknown() + kMostInBatch > limit) break;
      const Index before = seen.spent();
      swaps.run_batch(random);
      idle = seen.spent() > before ? 0 : idle + 1;
    }
    seen.run(seen.masks_of(level.steps_of(affordable), goal.scores()));
    return affordable;
  }
  seen.run(seen.masks_of(level.steps_of(swaps.order()), goal.scores()));
  return swaps.order();
}

}  // namespace incompat::detail

// Gradient descent on an order. Each unit has a key, and the keys are held to the quantiles of the normal law, so a top
// set is the units above a threshold. Each round takes the gradients at a few sensitive points of the curves, and moves
// the keys along them.
//
// A gradient says well what many small units do together, and badly what removing one large unit does. So large units
// near the threshold are kept in part, over a width that narrows as the search goes on, while pixels are kept whole.
#include "orders/curves.hpp"
#include "support/interrupt.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

constexpr Index kGradientsInRound = 4;

/// The keys move by this much in the first round, and by kLastOfRate of it in the last. From a start that is near a
/// good order they move less, and fewer units are kept in part.
constexpr double kFirstRate = 0.8;
constexpr double kLastOfRate = 0.08;
constexpr double kFirstRateNear = 0.25;
constexpr double kWidthNear = 0.5;

/// With kUsualUnits units, those within half this width of the threshold are kept in part, and a gradient moves those
/// within about kUsualReach of it. More units get a narrower width and a longer reach.
constexpr double kUsualUnits = 196;
constexpr double kUsualWidth = 3;
constexpr double kLastOfWidth = 1.0 / 6;
constexpr double kUsualReach = 0.5;
constexpr Index kLeastKeptWhole = 4096;

constexpr double kDescentTemperature = 1.4;

/// A point's merit is a mean of the outputs seen near it. They fade with this distance in keys, and with this fraction
/// of the rounds. A point with less weight than kForgotten counts as sensitive again.
constexpr double kNearness = 0.12;
constexpr double kMemory = 0.06;
constexpr double kForgotten = 1e-4;

class Descent {
 public:
  Descent(SeenMasks& seen, const UnitLevel& level, const Goal& goal, UnitOrder start, bool is_near)
      : seen_(&seen),
        level_(&level),
        goal_(&goal),
        order_(std::move(start)),
        keys_(level.units()),
        first_rate_(is_near ? kFirstRateNear : kFirstRate) {
    const Index active = seen.space().active();
    for (Index half = 0; half <= 2 * active; ++half) {
      places_.push_back(place_at(static_cast<double>(half) / static_cast<double>(2 * active)));
    }
    const auto units = static_cast<double>(level.units());
    first_width_ = level.units() >= kLeastKeptWhole ? 0 : kUsualWidth * std::min(1.0, std::sqrt(kUsualUnits / units));
    if (is_near) first_width_ *= kWidthNear;
    reach_ = kUsualReach * std::max(1.0, std::sqrt(units / kUsualUnits));
    if (is_near) recall_start();
  }

  /// Returns whether the keys moved.
  bool run_round(Index round, Index rounds, SearchRandom& random) {
    const double progress = static_cast<double>(round) / static_cast<double>(rounds);
    settle_keys();
    const std::vector<GoalCurve> curves = curves_of(*seen_, *goal_, order_.above);
    const std::vector<Visit> visits = choose_points(curves, round, rounds, random);
    Vector pull = Vector::Zero(keys_.size());
    for (Index column = 0; column < seen_->space().columns(); ++column) {
      std::vector<Visit> alike;
      std::ranges::copy_if(visits, std::back_inserter(alike),
                           [&](const Visit& visit) { return visit.curve->column() == column; });
      if (!alike.empty()) pull += pull_at(alike, first_width_ * std::pow(kLastOfWidth, progress), round);
    }
    if (pull.isZero(0)) return false;
    keys_ += first_rate_ * std::pow(kLastOfRate, progress) / std::sqrt(kGradientsInRound) * pull;
    sort_by_keys();
    return true;
  }

  [[nodiscard]] const UnitOrder& order() const { return order_; }

 private:
  struct Visit {
    const GoalCurve* curve;
    CurvePoint point;
  };

  struct Sighting {
    Index column;
    bool removes;
    double place;
    double merit;
    Index round;
  };

  /// The masks of the start that have been run tell the first rounds where it loses.
  void recall_start() {
    for (const GoalCurve& curve : curves_of(*seen_, *goal_, order_.above)) {
      for (const CurvePoint& point : curve.points()) {
        const std::uint64_t key = seen_->keys().of(mask_at(curve, point, *level_, order_.units), 0);
        if (const std::optional<double> output = seen_->find_output(key, curve.column())) {
          sightings_.push_back({curve.column(), curve.removes(), point.place, curve.merit_of(point, *output), 0});
        }
      }
    }
  }

  void settle_keys() {
    Index first = 0;
    for (const Index unit : order_.units) {
      const Index size = std::ssize(level_->members(unit));
      keys_[unit] = places_[2 * first + size];
      first += size;
    }
  }

  /// The inert features have no gradient, so they stay at their key while the others pass them.
  void sort_by_keys() {
    const double inert_key = places_[2 * order_.above];
    order_ = {descending_order(keys_), 0};
    for (const Index unit : order_.units) {
      if (keys_[unit] > inert_key) order_.above += std::ssize(level_->members(unit));
    }
  }

  [[nodiscard]] double merit_at(const Visit& visit, Index round, Index rounds) const {
    const double memory = std::max(1.0, kMemory * static_cast<double>(rounds));
    double sum = 0;
    double weights = kForgotten;
    for (const Sighting& one : sightings_) {
      if (one.column != visit.curve->column() || one.removes != visit.curve->removes()) continue;
      const double weight = std::exp(-std::abs(one.place - visit.point.place) / kNearness -
                                     static_cast<double>(round - one.round) / memory);
      sum += weight * one.merit;
      weights += weight;
    }
    return sum / weights;
  }

  /// Draws points in proportion to their sensitivity, evenly spaced so that a round covers the curves.
  [[nodiscard]] std::vector<Visit> choose_points(const std::vector<GoalCurve>& curves, Index round, Index rounds,
                                                 SearchRandom& random) const {
    std::vector<Visit> all;
    for (const GoalCurve& curve : curves) {
      for (const CurvePoint& point : curve.points()) all.push_back({&curve, point});
    }
    Vector chances(std::ssize(all));
    for (Index i = 0; i < chances.size(); ++i) {
      chances[i] = all[i].curve->sensitivity(all[i].point, merit_at(all[i], round, rounds), kDescentTemperature);
    }
    std::vector<Visit> chosen;
    const double offset = random.uniform();
    for (Index i = 0; i < kGradientsInRound && !all.empty(); ++i) {
      chosen.push_back(all[position_by_weight(chances, (static_cast<double>(i) + offset) / kGradientsInRound)]);
    }
    return chosen;
  }

  /// Returns the sum of the gradients at points of one column, each of unit size and pointing to a better order.
  [[nodiscard]] Vector pull_at(const std::vector<Visit>& visits, double width, Index round) {
    const Index active = seen_->space().active();
    Rows kept(std::ssize(visits), active);
    for (Index row = 0; row < kept.rows(); ++row) {
      const Eigen::ArrayXd beyond = keys_.array() - visits[row].point.place;
      Eigen::ArrayXd on_top = (beyond > 0).cast<double>();
      if (width > 0) on_top = (beyond / width + 0.5).max(0).min(1);
      if (visits[row].curve->removes()) on_top = 1 - on_top;
      for (Index feature = 0; feature < active; ++feature) kept(row, feature) = on_top[level_->unit_of(feature)];
    }
    Vector pull = Vector::Zero(keys_.size());
    const std::optional<Slopes> slopes = seen_->slopes(kept, visits[0].curve->column());
    for (Index row = 0; slopes && row < kept.rows(); ++row) {
      const auto& [curve, point] = visits[row];
      sightings_.push_back(
          {curve->column(), curve->removes(), point.place, curve->merit_of(point, slopes->outputs[row]), round});
      Vector of_units = Vector::Zero(keys_.size());
      for (Index feature = 0; feature < active; ++feature) {
        of_units[level_->unit_of(feature)] += slopes->of_features(row, feature);
      }
      const double sign = (point.weight > 0) != curve->removes() ? 1 : -1;
      pull.array() += sign * std::sqrt(static_cast<double>(keys_.size())) * of_units.stableNormalized().array() *
                      (-(keys_.array() - point.place).abs() / reach_).exp();
    }
    return pull;
  }

  SeenMasks* seen_;
  const UnitLevel* level_;
  const Goal* goal_;
  UnitOrder order_;
  Vector keys_;
  double first_rate_;
  std::vector<double> places_;  ///< at each half of a feature along the order
  double first_width_ = 0;
  double reach_ = 0;
  std::vector<Sighting> sightings_;
};

}  // namespace

std::optional<UnitOrder> descend(SeenMasks& seen, const UnitLevel& level, const Goal& goal, const UnitOrder& start,
                                 Index gradients, bool is_near, SearchRandom& random) {
  // A model whose output is a step has no gradient anywhere, which a few rounds show.
  constexpr Index kRoundsToShowSlope = 3;
  Descent descent(seen, level, goal, start, is_near);
  const Index rounds = gradients / kGradientsInRound;
  bool has_moved = false;
  for (Index round = 0; round < rounds && seen.has_slopes() && (has_moved || round < kRoundsToShowSlope); ++round) {
    allow_interrupt();
    has_moved = descent.run_round(round, rounds, random) || has_moved;
  }
  return has_moved ? std::optional(descent.order()) : std::nullopt;
}

}  // namespace incompat::detail

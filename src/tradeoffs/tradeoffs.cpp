// What one attribution can keep of several scores, and whose fault each method's gap is.
#include <numeric>

#include "support/ranks.hpp"
#include "tradeoffs/ceilings.hpp"
#include "tradeoffs/proposals.hpp"

namespace incompat::detail {
namespace {

using Kind = Axis::Kind;
using Point = std::array<double, 2>;

/// Shares that differ by less than this are equal but for rounding.
constexpr double kEqualShares = 1e-11;

/// To call sampled scores compatible, the interval must rule out losing this much.
constexpr double kLargeConflict = 0.1;

constexpr Index kLeastForAgreement = 3;

/// The corners of the convex hull that no other point beats on both shares, by rising first share.
std::vector<Point> hull_of(std::vector<Point> points) {
  std::ranges::sort(points);
  std::vector<Point> hull;
  for (const Point& point : points) {
    if (!hull.empty() && point[0] <= hull.back()[0] + kEqualShares && point[1] <= hull.back()[1]) continue;
    while (!hull.empty() && hull.back()[1] <= point[1] + kEqualShares) hull.pop_back();
    for (; hull.size() > 1; hull.pop_back()) {
      const Point& left = hull[hull.size() - 2];
      const Eigen::Vector2d normal = Eigen::Vector2d(left[1] - point[1], point[0] - left[0]).normalized();
      if (normal.dot(Eigen::Vector2d(hull.back()[0] - left[0], hull.back()[1] - left[1])) > kEqualShares) break;
    }
    hull.push_back(point);
  }
  return hull;
}

class Judge {
 public:
  Judge(const Field& field, std::vector<std::optional<Ceiling>> ceilings, double negligible)
      : field_(&field), ceilings_(std::move(ceilings)), negligible_(negligible) {}

  [[nodiscard]] Tradeoff tradeoff_of(const Axes& set) const {
    Tradeoff result;
    for (const std::size_t i : set) result.scores.push_back(axis(i).name);
    if (count_of(set, Kind::kWithoutBest) > 0) {
      result.verdict = Outcome::kNoFrontier;
      result.rank_agreement = rank_agreement(set[0], set[1]);
      return result;
    }
    result.certainty = certainty_of(set);
    if (const std::optional<Outcome> lack = lack_of_signal(set)) {
      result.verdict = *lack;
      return result;
    }
    std::vector<Point> points;
    result.verdict = Outcome::kTooFewDraws;
    const bool is_solved = set.size() == 2 && count_of(set, Kind::kCorrelation) == 2;
    if (is_solved ? !solve_correlations(set, result, points) : rests_on_noise(set)) return result;
    take_candidates(set, is_solved, result, points);
    if (!result.joint_share) return result;

    result.by_construction = count_of(set, Kind::kRanking) <= 1 &&
                             count_of(set, Kind::kRanking) + count_of(set, Kind::kConcentration) == std::ssize(set);
    if (result.by_construction) {
      result.joint_share = 1;
      result.certainty = Certainty::kExact;
      points = {{1, 1}};
    }
    result.verdict = verdict_of(result);
    if (set.size() == 2) result.frontier = as_scores(hull_of(std::move(points)), set);
    result.methods = gaps_of(set, result.joint_share.value());
    return result;
  }

 private:
  [[nodiscard]] const Axis& axis(std::size_t i) const { return field_->axes()[i]; }
  [[nodiscard]] const Ceiling& ceiling(std::size_t i) const { return ceilings_[i].value(); }

  [[nodiscard]] Index count_of(const Axes& set, Kind kind) const {
    return std::ranges::count(set, kind, [&](std::size_t i) { return axis(i).kind; });
  }

  /// A league's rankings and concentrations are solved together, and so are two correlations. Any other mixture is
  /// searched.
  [[nodiscard]] Certainty certainty_of(const Axes& set) const {
    Axes rankings = set;
    std::erase_if(rankings, [&](std::size_t i) { return axis(i).kind != Kind::kRanking; });
    const bool has_one_solver = rankings.empty() || field_->leagues().of_all(rankings) != nullptr;
    const bool is_solved =
        (has_one_solver && std::ssize(rankings) + count_of(set, Kind::kConcentration) == std::ssize(set)) ||
        (set.size() == 2 && count_of(set, Kind::kCorrelation) == 2);
    Certainty least = is_solved ? Certainty::kExact : Certainty::kFound;
    for (const std::size_t i : set) least = std::max(least, ceiling(i).certainty);
    return least;
  }

  /// Where a score's range is missed by chance more draws could settle it, unless another has no range at all.
  [[nodiscard]] std::optional<Outcome> lack_of_signal(const Axes& set) const {
    std::optional<Outcome> lack;
    for (const std::size_t i : set) {
      if (ceiling(i).has_signal) continue;
      const bool is_flat =
          axis(i).signal == Signal::kNone || (axis(i).signal == Signal::kClear && !ceiling(i).floor_estimate);
      if (is_flat) return Outcome::kNoSignal;
      lack = Outcome::kTooFewDraws;
    }
    return lack;
  }

  /// A candidate is measured against a correlation's optimum, which says nothing if that is mostly noise.
  [[nodiscard]] bool rests_on_noise(const Axes& set) const {
    return std::ranges::any_of(set,
                               [&](std::size_t i) { return axis(i).correlation && axis(i).correlation->is_noisy(); });
  }

  [[nodiscard]] std::optional<std::vector<double>> shares_of(const Candidate& candidate, const Axes& set) const {
    std::vector<double> shares;
    for (const std::size_t i : set) {
      if (!candidate.scores[i]) return std::nullopt;
      shares.push_back(share_of(candidate.scores[i].value(), ceiling(i)));
    }
    return shares;
  }

  static double mean_of(const std::vector<double>& shares) {
    return std::accumulate(shares.begin(), shares.end(), 0.0) / static_cast<double>(shares.size());
  }

  bool solve_correlations(const Axes& set, Tradeoff& result, std::vector<Point>& points) const {
    const Correlation& first = axis(set[0]).correlation.value();
    const Correlation& second = axis(set[1]).correlation.value();
    const std::optional<CorrelationPair> pair = correlate(first, second);
    if (!pair) return false;
    const Shapes& shapes = field_->shapes();
    result.joint_share = pair->joint_share;
    result.estimate = pair->estimate;
    result.attribution = shapes.untied(shapes.spread_out(pair->attribution));
    points = pair->frontier;

    const Finding finding = assess(first.form(), second.form(), {.most_pictured = kMostPictured});
    ConflictMap& map = result.conflict.emplace(ConflictMap{finding.plain.index, finding.plain.modes, bands_of(finding),
                                                           shapes.spread_out(finding.feature_map),
                                                           finding.map_from_halves, finding.pictures_are_noise});
    for (BandResult& band : map.bands) {
      if (band.picture.size() > 0) band.picture = shapes.spread_out(band.picture);
    }
    return true;
  }

  /// The joint share is never less than a method's. Beside a solved pair only the methods count, since any other
  /// candidate was fitted to the draws' noise.
  void take_candidates(const Axes& set, bool is_solved, Tradeoff& result, std::vector<Point>& points) const {
    for (const Candidate& candidate : field_->candidates()) {
      const auto shares = is_solved && candidate.method == nullptr ? std::nullopt : shares_of(candidate, set);
      if (!shares) continue;
      points.push_back({shares->front(), shares->back()});
      // Later candidates have no ties, so they take a method's place when they are as good.
      const double mean = std::min(1.0, mean_of(*shares));
      if (result.joint_share && mean < *result.joint_share + (candidate.is_trial ? kEqualShares : -kEqualShares))
        continue;
      result.joint_share = std::max(mean, result.joint_share.value_or(mean));
      if (!is_solved) result.attribution = candidate.values;
    }
    if (result.estimate) {
      result.estimate->value = result.joint_share.value();
      result.estimate->high = std::max(result.estimate->high, result.estimate->value);
    }
  }

  [[nodiscard]] Outcome verdict_of(const Tradeoff& result) const {
    const double joint_share = result.joint_share.value();
    const Estimate range = result.estimate.value_or(Estimate{joint_share, joint_share, joint_share});
    if (joint_share >= 1 - negligible_ - kEqualShares) {
      return range.low >= 1 - std::max(kLargeConflict, negligible_) - kEqualShares ? Outcome::kCompatible
                                                                                   : Outcome::kTooFewDraws;
    }
    if (result.certainty == Certainty::kFound) return Outcome::kApparentConflict;
    return range.high < 1 ? Outcome::kConflict : Outcome::kTooFewDraws;
  }

  [[nodiscard]] std::vector<Point> as_scores(std::vector<Point> points, const Axes& set) const {
    for (Point& point : points) {
      for (const int which : {0, 1}) {
        point.at(which) = std::lerp(ceiling(set[which]).floor, ceiling(set[which]).best, point.at(which));
      }
    }
    return points;
  }

  [[nodiscard]] std::vector<MethodGap> gaps_of(const Axes& set, double joint_share) const {
    std::vector<MethodGap> gaps;
    for (const Candidate& candidate : field_->candidates()) {
      const auto shares = candidate.method != nullptr ? shares_of(candidate, set) : std::nullopt;
      if (shares)
        gaps.push_back(
            {candidate.method->name, *shares, std::max(0.0, joint_share - mean_of(*shares)), 1 - joint_share});
    }
    return gaps;
  }

  [[nodiscard]] std::optional<double> rank_agreement(std::size_t first, std::size_t second) const {
    Matrix scores(0, 2);
    for (const Candidate& candidate : field_->candidates()) {
      if (candidate.method == nullptr || candidate.method->control) continue;
      const Eigen::RowVector2d both(axis(first).direction() * candidate.scores[first].value_or(NAN),
                                    axis(second).direction() * candidate.scores[second].value_or(NAN));
      if (both.hasNaN()) continue;
      scores.conservativeResize(scores.rows() + 1, 2);
      scores.bottomRows(1) = both;
    }
    if (scores.rows() < kLeastForAgreement) return std::nullopt;
    for (const Index i : {0, 1}) {
      const double rounding = std::sqrt(kFloat64) * scores.col(i).cwiseAbs().maxCoeff();
      scores.col(i) = ranks_of(scores.col(i), rounding).array() - static_cast<double>(scores.rows() - 1) / 2;
      if (scores.col(i).isZero(0)) return std::nullopt;
    }
    return scores.col(0).normalized().dot(scores.col(1).normalized());
  }

  const Field* field_;
  std::vector<std::optional<Ceiling>> ceilings_;
  double negligible_;
};

/// Each pair, and then all that have a best, if they are more than two.
std::vector<Axes> sets_of(const Field& field) {
  std::vector<Axes> sets;
  Axes all;
  for (const std::size_t first : field.all_axes()) {
    for (std::size_t second = first + 1; second < field.axes().size(); ++second) sets.push_back({first, second});
    if (field.axes()[first].kind != Kind::kWithoutBest) all.push_back(first);
  }
  if (all.size() > 2) sets.push_back(all);
  return sets;
}

}  // namespace

Tradeoffs find_tradeoffs(Probe& probe, const Request& request, const Measurements& measured) {
  Field field(probe, request, measured);
  const std::vector<Axes> sets = sets_of(field);
  field.search(side_goals_for(field, sets));
  propose_optima(field);
  const std::vector<std::optional<Estimate>> floors = shuffled_floors(field);
  for (const Axes& set : sets) propose_compromises(field, set);
  std::vector<std::optional<std::size_t>> trials;
  for (const std::size_t axis : field.all_axes()) trials.push_back(try_best_on_others(field, axis));

  // Only now, since a compromise may turn out to be the best that is found for one score.
  Tradeoffs found{.search_passes = field.passes(), .remarks = field.remarks()};
  std::vector<std::optional<Ceiling>> ceilings(field.axes().size());
  for (const std::size_t axis : field.all_axes()) {
    if (!field.has_ceiling(axis)) continue;
    Ceiling& ceiling = found.ceilings.emplace_back(ceiling_of(field, axis, floors[axis]));
    if (const std::optional<std::size_t> trial = trials[axis])
      ceiling.on_others = scores_on_others(field, axis, *trial);
    ceilings[axis] = ceiling;
  }
  const Judge judge(field, std::move(ceilings), request.aims.negligible);
  const auto is_known = [&](std::size_t i) {
    return field.has_ceiling(i) || field.axes()[i].kind == Kind::kWithoutBest;
  };
  for (const Axes& set : sets) {
    if (!std::ranges::all_of(set, is_known)) continue;
    (set.size() == 2 ? found.pairs.emplace_back() : found.all.emplace()) = judge.tradeoff_of(set);
  }
  return found;
}

}  // namespace incompat::detail

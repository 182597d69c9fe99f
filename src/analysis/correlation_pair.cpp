// The joint share of two correlations: the largest mean of an attribution's cosines with their two optima.
#include "analysis/correlation.hpp"
#include "analysis/jackknife.hpp"
#include "analysis/split.hpp"
#include "forms/sample.hpp"

namespace incompat::detail {
namespace {

/// An even number, so that the middle point is that of the joint share.
constexpr int kFrontierSteps = 32;

Vector centred_optimum(const QuadraticForm& form) { return form.optimum().array() - form.optimum().mean(); }

/// The two optima's variances across the features, and their covariance.
Eigen::Vector3d moments_of(const QuadraticForm& first, const QuadraticForm& second) {
  const Vector one = centred_optimum(first);
  const Vector other = centred_optimum(second);
  return {one.squaredNorm(), other.squaredNorm(), one.dot(other)};
}

double joint_share_at(double correlation) { return std::sqrt((1 + std::clamp(correlation, -1.0, 1.0)) / 2); }

/// The optima's noise adds to their variances and not to their covariance, so the three moments are corrected apart.
std::optional<Estimate> correlation_of_optima(const SampledForm& first, const SampledForm& second) {
  const Eigen::Vector3d whole = moments_of(first.form(), second.form());
  const double plain = whole[2] / std::sqrt(whole[0] * whole[1]);
  if (first.draws() + second.draws() == 0) return Estimate{plain, plain, plain};
  Matrix pseudo(kGroups, 3);
  for (int group = 0; group < kGroups; ++group) {
    pseudo.row(group) = moments_of(without_group(first, group), without_group(second, group));
  }
  for (Index i = 0; i < 3; ++i) pseudo.col(i) = pseudo_values(whole[i], pseudo.col(i));
  if (!(mean_of(pseudo.col(0)).low > 0 && mean_of(pseudo.col(1)).low > 0)) return std::nullopt;
  const Eigen::Vector3d mean = pseudo.colwise().mean();
  const double scale = std::sqrt(mean[0] * mean[1]);
  const double r = mean[2] / scale;
  const Eigen::Vector3d slope(-r / (2 * mean[0]), -r / (2 * mean[1]), 1 / scale);
  const Estimate noise = mean_of(pseudo * slope);  // whose mean is 0
  return Estimate{r, r + noise.low, r + noise.high};
}

/// With one A, the best trade-offs lie on the arc between the two optima.
std::optional<CorrelationPair> with_one_matrix(const SampledForm& first, const SampledForm& second, double widening) {
  const std::optional<Estimate> r = correlation_of_optima(first, second);
  if (!r) return std::nullopt;
  CorrelationPair pair{
      .joint_share = joint_share_at(r->value),
      .attribution = centred_optimum(first.form()).normalized() + centred_optimum(second.form()).normalized()};
  if (first.draws() + second.draws() > 0) {
    const Estimate wide = widened(*r, widening);
    pair.estimate = {pair.joint_share, joint_share_at(wide.low), joint_share_at(wide.high)};
  }
  const double apart = 2 * std::acos(pair.joint_share);
  for (int step = 0; step <= kFrontierSteps; ++step) {
    const double angle = apart * step / kFrontierSteps;
    pair.frontier.push_back({std::cos(apart - angle), std::cos(angle)});
  }
  return pair;
}

/// With two matrices, they lie in the family (t A1 + A2)^+ (alpha b1 + b2), which is diagonal in the pencil's basis. A
/// place in it is (log t, log alpha).
class Family {
 public:
  using Place = Eigen::Vector2d;

  Family(const QuadraticForm& first, const QuadraticForm& second) : split_(first, second, Solver::kDense) {
    for (const int which : {0, 1}) {
      const Vector& curvatures = which == 0 ? split_.a() : split_.e();
      curvatures_.at(which) = curvatures / curvatures.sum();
      const Eigen::ArrayXd optimum = split_.coordinates(split_.form(which).optimum());
      pulls_.at(which) = curvatures_.at(which) * optimum / std::sqrt((curvatures_.at(which) * optimum.square()).sum());
    }
  }

  [[nodiscard]] Eigen::ArrayXd coordinates_at(const Place& place) const {
    return (std::exp(place[1]) * pulls_[0] + pulls_[1]) / (std::exp(place[0]) * curvatures_[0] + curvatures_[1]);
  }

  [[nodiscard]] Vector attribution_at(const Place& place) const { return split_.vector(coordinates_at(place)); }

  [[nodiscard]] Eigen::Vector2d shares_at(const Place& place) const {
    const Eigen::ArrayXd x = coordinates_at(place);
    const auto share = [&](int which) {
      const double energy = (curvatures_.at(which) * x.square()).sum();
      return energy > 0 ? (pulls_.at(which) * x).sum() / std::sqrt(energy) : 0;
    };
    return {share(0), share(1)};
  }

  /// Climbs by steps to the eight sides, which are halved when none gains.
  [[nodiscard]] Place climb(Place place, const Eigen::Vector2d& weights, double step) const {
    double best = weights.dot(shares_at(place));
    for (int tries = 0; step > kFinestStep && tries < kMostTries; ++tries) {
      const Place from = place;
      for (const double down : {-step, 0.0, step}) {
        for (const double across : {-step, 0.0, step}) {
          const Place next = (from + Place(down, across)).cwiseMax(-kFarthest).cwiseMin(kFarthest);
          const double value = weights.dot(shares_at(next));
          if (value > best) std::tie(best, place) = std::pair(value, next);
        }
      }
      if (place == from) step /= 2;
    }
    return place;
  }

  /// The best places for evenly spaced weights. Each climb starts from the best point of one grid, since the weighted
  /// sum may have several peaks.
  [[nodiscard]] std::vector<Place> frontier() const {
    std::vector<std::pair<Place, Eigen::Vector2d>> grid;
    for (int i = -kGridReach; i <= kGridReach; ++i) {
      for (int j = -kGridReach; j <= kGridReach; ++j) grid.emplace_back(Place(i, j), shares_at(Place(i, j)));
    }
    std::vector<Place> places;
    for (int step = 0; step <= kFrontierSteps; step += 2) {
      const double weight = std::clamp(static_cast<double>(step) / kFrontierSteps, kEndWeight, 1 - kEndWeight);
      const Eigen::Vector2d weights(weight, 1 - weight);
      const auto start =
          std::ranges::max_element(grid, {}, [&](const auto& point) { return weights.dot(point.second); });
      places.push_back(climb(start->first, weights, 0.5));
    }
    return places;
  }

 private:
  static constexpr int kGridReach = 10;
  static constexpr double kFarthest = 25;
  static constexpr double kFinestStep = 1e-5;
  static constexpr int kMostTries = 200;

  /// At an end, this weight on the other score chooses among the optima of the one.
  static constexpr double kEndWeight = 1e-4;

  Split split_;
  std::array<Eigen::ArrayXd, 2> curvatures_;
  std::array<Eigen::ArrayXd, 2> pulls_;  ///< each b, at unit gain
};

CorrelationPair with_two_matrices(const SampledForm& first, const SampledForm& second, double widening) {
  const Family family(first.form(), second.form());
  const std::vector<Family::Place> places = family.frontier();
  const Family::Place& middle = places[places.size() / 2];
  CorrelationPair pair{.joint_share = std::min(1.0, family.shares_at(middle).mean()),
                       .attribution = family.attribution_at(middle)};
  for (const Family::Place& place : places) {
    const Eigen::Vector2d shares = family.shares_at(place);
    pair.frontier.push_back({shares[0], shares[1]});
  }
  if (first.draws() + second.draws() == 0) return pair;

  Vector without(kGroups);
  for (int group = 0; group < kGroups; ++group) {
    const Family fewer(without_group(first, group), without_group(second, group));
    without[group] = fewer.shares_at(fewer.climb(middle, {0.5, 0.5}, 0.05)).mean();
  }
  const Estimate corrected = widened(mean_of(pseudo_values(pair.joint_share, without)), widening);
  const auto bounded = [](double share) { return std::clamp(share, 0.0, 1.0); };
  pair.estimate = {bounded(corrected.value), bounded(corrected.low), bounded(corrected.high)};
  // The frontier's bias is like the joint share's, and is taken out of each point's distance from the best.
  const double shrink = pair.joint_share < 1 ? (1 - pair.estimate->value) / (1 - pair.joint_share) : 1;
  for (std::array<double, 2>& shares : pair.frontier) {
    for (double& share : shares) share = 1 - shrink * (1 - share);
  }
  pair.joint_share = pair.estimate->value;
  return pair;
}

}  // namespace

std::optional<CorrelationPair> correlate(const Correlation& first, const Correlation& second) {
  const double widening = std::max(first.widening(), second.widening());
  if (first.is_isotropic() && second.is_isotropic()) return with_one_matrix(first.form(), second.form(), widening);
  // The jackknife of a maximum holds only while the optima have little noise.
  for (const Correlation* one : {&first, &second}) {
    if (one->is_noisy() || (one->is_sampled() && !one->form().has_sampled_matrix())) return std::nullopt;
  }
  CorrelationPair pair = with_two_matrices(first.form(), second.form(), widening);
  return std::isfinite(pair.joint_share) ? std::optional(std::move(pair)) : std::nullopt;
}

}  // namespace incompat::detail

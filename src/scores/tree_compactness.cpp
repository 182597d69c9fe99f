// MST-C: how closely together the points with the largest magnitudes lie.
#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

using Points = Eigen::Array<double, Eigen::Dynamic, 2>;

/// The spanning tree takes O(n^2) time, so the number of points is limited.
constexpr Index kMaxTreePoints = 1 << 15;

/// Returns the points at or above a percentile, sorted by row and then by column, as `hull_area` needs.
Points salient_points(const Rows& sizes, double percentile) {
  std::vector<double> sorted(sizes.data(), sizes.data() + sizes.size());
  std::ranges::sort(sorted);
  const double threshold =
      sorted[static_cast<std::size_t>(std::ceil(percentile / 100 * static_cast<double>(sorted.size() - 1)))];
  Points points((sizes.array() >= threshold).count(), 2);
  Index next = 0;
  for (Index y = 0; y < sizes.rows(); ++y) {
    for (Index x = 0; x < sizes.cols(); ++x) {
      if (sizes(y, x) >= threshold) points.row(next++) << static_cast<double>(y), static_cast<double>(x);
    }
  }
  return points;
}

Eigen::ArrayXd squared_distances(const Points& points, Index from) {
  return (points.col(0) - points(from, 0)).square() + (points.col(1) - points(from, 1)).square();
}

/// Returns the squared distance from each point to its k-th nearest neighbour, where k is `neighbours`.
Eigen::ArrayXd reaches_of(const Points& points, Index neighbours) {
  Eigen::ArrayXd reaches = Eigen::ArrayXd::Constant(points.rows(), HUGE_VAL);
  for (Index i = 0; i < points.rows() && neighbours < points.rows(); ++i) {
    Eigen::ArrayXd distances = squared_distances(points, i);
    std::nth_element(distances.begin(), distances.begin() + neighbours, distances.end());
    reaches[i] = distances[neighbours];
  }
  return reaches;
}

/// Returns the length of the minimum spanning forest by Prim's algorithm, using only edges within either end's reach.
double tree_length(const Points& points, const Eigen::ArrayXd& reaches) {
  Eigen::ArrayXd to_tree = Eigen::ArrayXd::Constant(points.rows(), std::numeric_limits<double>::max());
  double length = 0;
  for (Index added = 0; added < points.rows(); ++added) {
    Index next = 0;
    if (to_tree.minCoeff(&next) < std::numeric_limits<double>::max()) length += std::sqrt(to_tree[next]);
    to_tree[next] = HUGE_VAL;
    const Eigen::ArrayXd distances = squared_distances(points, next);
    to_tree = (to_tree < HUGE_VAL && distances <= reaches.max(reaches[next])).select(to_tree.min(distances), to_tree);
  }
  return length;
}

/// Uses Andrew's monotone chain: the sorted points give one side of the convex hull, and the reversed ones the other.
double hull_area(const Points& sorted) {
  const auto cross = [](const Eigen::Vector2d& one, const Eigen::Vector2d& other) {
    return one[0] * other[1] - one[1] * other[0];
  };
  double twice_area = 0;
  for (const Points& points : {sorted, Points(sorted.colwise().reverse())}) {
    std::vector<Eigen::Vector2d> side;
    for (const Eigen::Vector2d point : points.rowwise()) {
      while (side.size() > 1 && cross(side.back() - side[side.size() - 2], point - side.back()) <= 0) side.pop_back();
      side.push_back(point);
    }
    for (std::size_t i = 1; i < side.size(); ++i) twice_area += cross(side[i - 1], side[i]);
  }
  return std::abs(twice_area) / 2;
}

Score run_tree_compactness(Probe& probe, Options& options, const Scored& scored) {
  const std::optional<Rows> plane = plane_of(probe, *scored.attribution);
  if (!plane) does_not_apply("the features do not lie in a plane");
  if (plane->isZero(0)) return {.reason = kZeroMapReason};
  const Points points = salient_points(plane->cwiseAbs(), options.number("percentile"));
  if (points.rows() > kMaxTreePoints)
    return {.reason = fmt::format("{} places are salient, past the limit of {}", points.rows(), kMaxTreePoints)};
  if (points.rows() < 2) return {.reason = "one place makes no tree"};
  const double length = tree_length(
      points, reaches_of(points, options.is("neighbours", "off") ? points.rows() : options.count("neighbours")));
  const double diagonal = std::hypot(plane->rows(), plane->cols());
  const double area = hull_area(points);
  return {.value =
              100 * diagonal * static_cast<double>(points.rows()) / (length * (area > 0 ? std::sqrt(area) : diagonal))};
}

}  // namespace

ScoreKind tree_compactness_score() {
  return {.about = {"tree_compactness",
                    "how close together the largest values lie, by their spanning tree and their hull (MST-C)",
                    {number_option("percentile", 80, "from which a place is salient", 0, 100),
                     count_option("neighbours", "off", "the tree may use only edges to so many nearest places")}},
          .run = run_tree_compactness,
          .family = Family::kComplexity,
          .paper = "Quantus, 2026"};
}

}  // namespace incompat::detail

#include <algorithm>

#include "games/maps.hpp"
#include "inputs/geometry.hpp"

namespace incompat::detail {
namespace {

/// The colour distance that counts as much as one grid step.
constexpr double kCompactness = 20;
constexpr int kRounds = 10;

using Point = Eigen::Matrix<double, 5, 1>;  // L, a, b, and row and column in units of colour distance

Eigen::Vector3d lab_of(const Eigen::Array3d& rgb) {
  const Eigen::Vector3d linear = (rgb > 0.04045).select(((rgb + 0.055) / 1.055).pow(2.4), rgb / 12.92);
  // sRGB to XYZ, each row divided by the D65 white.
  // NOLINTNEXTLINE(modernize-use-std-numbers): 0.4339 is near log10(e) by chance
  const Eigen::Matrix3d to_xyz{{0.4339, 0.3762, 0.1899}, {0.2126, 0.7152, 0.0722}, {0.0178, 0.1094, 0.8728}};
  const Eigen::Array3d xyz = to_xyz * linear;
  const Eigen::Array3d f = (xyz > 0.008856).select(xyz.pow(1.0 / 3), 7.787 * xyz + 16.0 / 116);
  return {116 * f[1] - 16, 500 * (f[0] - f[1]), 200 * (f[1] - f[2])};
}

class Clustering {
 public:
  Clustering(const Input& input, Index count) : plane_(input), labels_(plane_.pixels(), 0) {
    const auto pixels = static_cast<double>(plane_.pixels());
    const double step = std::sqrt(pixels / static_cast<double>(count));
    const Index rows = std::clamp<Index>(std::lround(static_cast<double>(plane_.height) / step), 1, count);
    const Index columns = std::clamp<Index>((count + rows / 2) / rows, 1, plane_.width);
    unit_ = kCompactness / step;
    reach_ = std::max(plane_.height / rows, plane_.width / columns) + 1;
    const Rows planes = visible_planes(input);
    for (Index pixel = 0; pixel < plane_.pixels(); ++pixel) {
      const Index y = pixel / plane_.width;
      const Index x = pixel % plane_.width;
      const Index last = planes.rows() - 1;
      points_.emplace_back() << lab_of({planes(0, pixel), planes(last / 2, pixel), planes(last, pixel)}),
          unit_ * static_cast<double>(y), unit_ * static_cast<double>(x);
      labels_[pixel] = y * rows / plane_.height * columns + x * columns / plane_.width;
    }
    clusters_ = rows * columns;
  }

  void refine() {
    std::vector<Point> sums(clusters_, Point::Zero());
    Vector sizes = Vector::Zero(clusters_);
    for (Index pixel = 0; pixel < plane_.pixels(); ++pixel) {
      sums[labels_[pixel]] += points_[pixel];
      sizes[labels_[pixel]] += 1;
    }
    Vector nearest = Vector::Constant(plane_.pixels(), HUGE_VAL);
    for (Index k = 0; k < clusters_; ++k) {
      if (sizes[k] > 0) claim(k, sums[k] / sizes[k], nearest);
    }
  }

  /// Gives each connected piece a label of its own, and joins a small one to the segment beside it.
  [[nodiscard]] Array connected() const {
    Array result{.shape = {plane_.height, plane_.width}, .values = Vector::Constant(plane_.pixels(), -1)};
    double next = 0;
    for (Index start = 0; start < plane_.pixels(); ++start) {
      if (result.values[start] >= 0) continue;
      const std::vector<Index> piece = flood(start, next, result.values);
      if (start > 0 && 3 * std::ssize(piece) * clusters_ < plane_.pixels()) {
        const double beside = result.values[start % plane_.width > 0 ? start - 1 : start - plane_.width];
        result.values(piece).setConstant(beside);
      } else {
        next += 1;
      }
    }
    return result;
  }

 private:
  void claim(Index cluster, const Point& centre, Vector& nearest) {
    const Index row = std::lround(centre[3] / unit_);
    const Index column = std::lround(centre[4] / unit_);
    for (Index y = std::max<Index>(0, row - reach_); y < std::min(plane_.height, row + reach_ + 1); ++y) {
      for (Index x = std::max<Index>(0, column - reach_); x < std::min(plane_.width, column + reach_ + 1); ++x) {
        const Index pixel = y * plane_.width + x;
        const double distance = (points_[pixel] - centre).squaredNorm();
        if (distance >= nearest[pixel]) continue;
        nearest[pixel] = distance;
        labels_[pixel] = cluster;
      }
    }
  }

  std::vector<Index> flood(Index start, double label, Vector& result) const {
    std::vector<Index> piece{start};
    result[start] = label;
    for (std::size_t i = 0; i < piece.size(); ++i) {
      const Index pixel = piece[i];
      const Index x = pixel % plane_.width;
      for (const Index other : {x > 0 ? pixel - 1 : -1, x + 1 < plane_.width ? pixel + 1 : -1, pixel - plane_.width,
                                pixel + plane_.width}) {
        if (other < 0 || other >= plane_.pixels() || result[other] >= 0 || labels_[other] != labels_[start]) continue;
        result[other] = label;
        piece.push_back(other);
      }
    }
    return piece;
  }

  Geometry plane_;
  std::vector<Index> labels_;
  std::vector<Point> points_;
  Index clusters_ = 0;
  Index reach_ = 0;
  double unit_ = 0;
};

}  // namespace

Array slic(const Input& input, Index count) {
  Clustering clustering(input, std::min(count, Geometry(input).pixels()));
  for (int round = 0; round < kRounds; ++round) clustering.refine();
  return clustering.connected();
}

}  // namespace incompat::detail

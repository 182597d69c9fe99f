#include "orders/surrogate.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

namespace incompat::detail {
namespace {

constexpr double kRidgeOfTrend = 1e-3;

constexpr Index kTrendTerms = 5;

/// This fraction of the fitted masks are the latest, so that the surrogate learns from proposals that were turned down.
constexpr double kRecent = 0.25;

Index distance_between(Words one, Words other) {
  Index distance = 0;
  for (std::size_t w = 0; w < one.size(); ++w) distance += std::popcount(one[w] ^ other[w]);
  return distance;
}

Order masks_to_fit(const SeenMasks& seen, const std::vector<BitRows>& focus, Index most) {
  const Index features = seen.space().active();
  Order numbers(seen.size());
  std::iota(numbers.rbegin(), numbers.rend(), 0);  // the latest first, which settles ties
  if (seen.size() <= most) return numbers;

  std::vector<std::vector<Words>> by_size(features + 1);
  for (const BitRows& masks : focus) {
    for (Index row = 0; row < masks.rows(); ++row) {
      std::vector<Words>& alike = by_size[size_of(masks.words(row))];
      const auto is_same = [&](Words other) { return std::ranges::equal(other, masks.words(row)); };
      if (std::ranges::none_of(alike, is_same)) alike.push_back(masks.words(row));
    }
  }
  for (Index size = 1; size <= features; ++size) {
    if (by_size[size].empty()) by_size[size] = by_size[size - 1];  // a curve with few steps skips sizes
  }
  Order distances(seen.size(), features);
  for (const Index number : numbers) {
    for (const Words near : by_size[size_of(seen.mask(number))]) {
      distances[number] = std::min(distances[number], distance_between(seen.mask(number), near));
    }
  }
  const auto recent = static_cast<Index>(kRecent * static_cast<double>(most));
  std::stable_sort(numbers.begin() + recent, numbers.end(),
                   [&](Index i, Index j) { return distances[i] < distances[j]; });
  numbers.resize(most);
  return numbers;
}

}  // namespace

Surrogate::Surrogate(const SeenMasks& seen, const std::vector<BitRows>& focus, Index most, Kernel shape) {
  const Index features = seen.space().active();
  const Order numbers = masks_to_fit(seen, focus, most);
  masks_ = BitRows(std::ssize(numbers), features);
  for (Index n = 0; n < masks_.rows(); ++n) {
    std::ranges::copy(seen.mask(numbers[n]), masks_.words(n).begin());
    sizes_.push_back(size_of(masks_.words(n)));
  }
  const Eigen::ArrayXd fractions = Eigen::ArrayXd::LinSpaced(features + 1, 0, 1);
  by_distance_ = (-shape.with_distance * fractions).exp();
  adding_ = by_distance_[1] + (1 / by_distance_[1] - by_distance_[1]) * masks_.dense().array();
  removing_ = by_distance_[1] + 1 / by_distance_[1] - adding_.array();
  // On this scale a step near either end is longer, as one feature matters more there.
  const Eigen::ArrayXd places = fractions.sqrt().asin() / (std::numbers::pi / 2);
  by_sizes_.resize(features + 1, features + 1);
  for (Index size = 0; size <= features; ++size)
    by_sizes_.col(size) = (-shape.with_size * (places - places[size]).square()).exp();
  Matrix powers(features + 1, kTrendTerms);
  for (Index power = 0; power < kTrendTerms; ++power)
    powers.col(power) = (2 * places - 1).pow(static_cast<double>(power));
  const Matrix at_masks = powers(sizes_, Eigen::placeholders::all);
  const Matrix trend_root = cholesky(gram(at_masks) + kRidgeOfTrend * Matrix::Identity(kTrendTerms, kTrendTerms));

  const Matrix root = cholesky(kernel(shape.ridge));
  const auto solved = [](const Matrix& T, const Vector& b) {
    return solve_upper(T, solve_upper(T, b, Transposed::kYes));
  };
  for (Index column = 0; column < seen.space().columns(); ++column) {
    const Link link(seen, column);
    Vector linked(masks_.rows());
    for (Index n = 0; n < linked.size(); ++n) linked[n] = link.from_output(seen.output(numbers[n], column));
    const Vector centred = linked.array() - linked.mean();
    const Vector trend = (powers * solved(trend_root, at_masks.transpose() * centred)).array() + linked.mean();
    fits_.push_back({link, trend, centred.stableNorm() / std::sqrt(static_cast<double>(linked.size())),
                     solved(root, linked - trend(sizes_))});
  }
}

/// Only the upper triangle is filled.
Matrix Surrogate::kernel(double ridge) const {
  Matrix kernel = Matrix::Zero(masks_.rows(), masks_.rows());
  for (Index j = 0; j < kernel.cols(); ++j) {
    for (Index i = 0; i <= j; ++i) {
      const Index distance = distance_between(masks_.words(i), masks_.words(j));
      kernel(i, j) = by_distance_[distance] * by_sizes_(sizes_[i], sizes_[j]);
    }
  }
  kernel.diagonal().array() += ridge;
  return kernel;
}

Vector Surrogate::terms_at_end(bool is_full, Index column) const {
  const Vector by_size = is_full ? Vector(by_distance_.reverse()) : by_distance_;
  return fits_[column].coefficients.cwiseProduct(by_size(sizes_));
}

double Surrogate::sum_at(Words mask, Index column) const {
  const Index size = size_of(mask);
  double sum = 0;
  for (Index n = 0; n < masks_.rows(); ++n) {
    const double kernel = by_distance_[distance_between(mask, masks_.words(n))] * by_sizes_(sizes_[n], size);
    sum += fits_[column].coefficients[n] * kernel;
  }
  return sum;
}

double Surrogate::output(Index size, double sum, Index column, double shift) const {
  const Fit& fit = fits_[column];
  return fit.link.to_output(fit.trend[size] + sum + shift * fit.spread);
}

}  // namespace incompat::detail

#include "sampling/random.hpp"

#include <algorithm>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/sobol.hpp>

#include "support/limits.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Returns one binary digit of a point after Owen's scrambling. Each digit is flipped by a hash of those above it,
/// which keeps every stratum filled.
std::uint64_t scrambled_digit(std::uint64_t point, std::uint64_t key, unsigned level) {
  const std::uint64_t above = level == 0 ? 0 : point >> (64 - level);
  return ((point >> (63 - level)) ^ combine(key, above + (std::uint64_t{1} << level))) & 1U;
}

double scrambled(std::uint64_t point, std::uint64_t key) {
  constexpr unsigned kBits = 24;
  std::uint64_t result = 0;
  for (unsigned level = 0; level < kBits; ++level) result = (result << 1U) | scrambled_digit(point, key, level);
  return (static_cast<double>(result) + 0.5) / (1U << kBits);
}

/// Whether the scrambled point is under p. It stops at the first binary digit that differs, usually one of the first
/// two.
bool scrambles_below(std::uint64_t point, std::uint64_t key, double p) {
  for (unsigned level = 0; level < 53 && p > 0; ++level) {
    const bool digit = scrambled_digit(point, key, level) != 0;
    const bool of_p = p >= 0.5;
    if (digit != of_p) return of_p;
    p = 2 * p - (of_p ? 1 : 0);
  }
  return p >= 1;
}

}  // namespace

Vector Random::uniforms(Index count) {
  Vector values(count);
  for (double& value : values) value = uniform();
  return values;
}

// Boost's ziggurat defines these numbers. Inlining all of it, with the state in a register, saves a quarter of the
// time.
[[gnu::flatten]] Vector Random::normals(Index count) {
  boost::random::normal_distribution<double> normal;
  Random local = *this;
  Vector values(count);
  for (double& value : values) value = normal(local);
  *this = local;
  return values;
}

std::vector<Index> Random::permutation(Index count) {
  std::vector<Index> order = indices_below(count);
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

void Random::bernoulli(BitRows& masks, Index row, double p) {
  // This draws 64 features at once. Each compares its own random binary fraction with p, digit by digit, until all are
  // decided.
  for (std::uint64_t& word : masks.words(row)) {
    word = 0;
    double rest = p;
    for (std::uint64_t open = max(); open != 0 && rest > 0;) {
      const std::uint64_t digits = (*this)();
      rest *= 2;
      if (rest >= 1) {
        rest -= 1;
        word |= open & ~digits;
        open &= digits;
      } else {
        open &= ~digits;
      }
    }
  }
  // Flipping twice clears the last word's bits past the last feature.
  masks.flip(row);
  masks.flip(row);
}

void Random::subset(BitRows& masks, Index row, Index k) {
  // Floyd's algorithm.
  for (Index limit = masks.columns() - k; limit < masks.columns(); ++limit) {
    const Index feature = below(limit + 1);
    masks.set(row, masks(row, feature) ? limit : feature);
  }
}

ShapleyKernel::ShapleyKernel(Index features) : features_(features) {
  double total = 0;
  for (Index k = 1; k < features; ++k) cumulative_.push_back(total += 1 / static_cast<double>(k * (features - k)));
}

BitRows ShapleyKernel::paired_draws(std::uint64_t stream, Index first, Index count) const {
  BitRows masks(count, features_);
  for (Index row = 0; row < count; ++row) {
    Random random(stream, (first + row) / 2);
    const auto size = std::ranges::upper_bound(cumulative_, random.uniform() * cumulative_.back());
    random.subset(masks, row, 1 + (size - cumulative_.begin()));
    if ((first + row) % 2 == 1) masks.flip(row);
  }
  return masks;
}

double ShapleyKernel::mean_product() const { return static_cast<double>(features_ - 1) / cumulative_.back(); }

double ShapleyKernel::probability(Index k) const {
  if (k == 0 || k == features_) return 0;
  double subsets = 1;
  for (Index i = 1; i <= k; ++i) subsets *= static_cast<double>(features_ - k + i) / static_cast<double>(i);
  return 1 / (static_cast<double>(k * (features_ - k)) * cumulative_.back() * subsets);
}

Rows design(std::string_view sampler, std::uint64_t stream, Index points, Index dimensions) {
  require(points * dimensions <= limits::kArrayElements,
          "{} draws of {} features are past the limit of {} values. Use fewer of either.", points, dimensions,
          limits::kArrayElements);
  Rows result(points, dimensions);
  if (sampler == "random") {
    for (Index i = 0; i < points; ++i) result.row(i) = Random(stream, i).uniforms(dimensions);
    return result;
  }
  const Index from_sobol = sampler == "sobol" ? std::min(dimensions, kSobolDimensions) : 0;
  if (from_sobol > 0) {
    boost::random::sobol sequence(from_sobol);
    for (Index i = 0; i < points; ++i) {
      // Boost skips the origin, without which the points do not fill their strata.
      for (Index j = 0; j < from_sobol; ++j) result(i, j) = scrambled(i == 0 ? 0 : sequence(), combine(stream, j));
    }
  }
  for (Index j = from_sobol; j < dimensions; ++j) {
    Random random(stream, j);
    const std::vector<Index> strata = random.permutation(points);
    for (Index i = 0; i < points; ++i) {
      result(i, j) = (static_cast<double>(strata[i]) + random.uniform()) / static_cast<double>(points);
    }
  }
  return result;
}

void spread_bernoulli(std::uint64_t stream, BitRows& masks, std::span<const Index> features, double p, Index groups) {
  if (features.empty()) return;
  // Some Sobol dimensions are correlated over the first points, so each group assigns them to features differently.
  std::vector<std::vector<Index>> orders;
  for (Index group = 0; group < groups; ++group)
    orders.push_back(Random(~stream, group).permutation(std::ssize(features)));
  boost::random::sobol sequence(features.size());
  std::vector<std::uint64_t> point(features.size(), 0);
  for (Index row = 0; row < masks.rows(); ++row) {
    const Index group = row % groups;
    if (group == 0 && row > 0) sequence.generate(point.begin(), point.end());
    const std::uint64_t key = combine(scramble(stream), group);
    for (Index j = 0; j < std::ssize(features); ++j) {
      const Index feature = features[orders[group][j]];
      masks.words(row)[feature / 64] &= ~(std::uint64_t{1} << (feature % 64));
      if (scrambles_below(point[j], combine(key, j), p)) masks.set(row, feature);
    }
  }
}

BitRows all_masks(Index features) {
  require(features <= 20, "all masks of {} features are too many to run; the limit is 20 features.", features);
  BitRows masks(Index{1} << features, features);
  for (Index row = 0; features > 0 && row < masks.rows(); ++row) masks.words(row)[0] = row;
  return masks;
}

}  // namespace incompat::detail

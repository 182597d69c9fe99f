#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "incompat/forms/bit_rows.hpp"
#include "support/hash.hpp"

namespace incompat::detail {

/// The randomness of one draw of one stream: SplitMix64, started from both. A draw therefore never depends on the
/// batch size, the threads, or the draws before it. The standard library's distributions differ between platforms,
/// and are not used.
class Random {
 public:
  using result_type = std::uint64_t;  // NOLINT(readability-identifier-naming): what Boost.Random asks for

  Random(std::uint64_t stream, Index draw) : state_(combine(stream, static_cast<std::uint64_t>(draw))) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return scramble(state_ += kGoldenGamma); }

  /// A uniform draw from [0, 1).
  double uniform() { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  Vector uniforms(Index count);
  Vector normals(Index count);
  std::vector<Index> permutation(Index count);

  /// `bernoulli` sets each bit of a row with probability p, and `subset` sets exactly k of them.
  void bernoulli(BitRows& masks, Index row, double p);
  void subset(BitRows& masks, Index row, Index k);

 private:
  std::uint64_t state_;
};

/// Subsets drawn by the Shapley kernel: a size k from 1 to d - 1 with weight 1 / (k (d - k)), then any k features.
class ShapleyKernel {
 public:
  explicit ShapleyKernel(Index features);

  /// Draws 2 i and 2 i + 1 are a subset and its complement.
  [[nodiscard]] BitRows paired_draws(std::uint64_t stream, Index first, Index count) const;

  /// E[k (d - k)].
  [[nodiscard]] double mean_product() const;

  /// The probability of one subset of size k.
  [[nodiscard]] double probability(Index k) const;

 private:
  Index features_;
  std::vector<double> cumulative_;
};

/// Points in [0, 1)^d that are spread more evenly than independent ones. `sampler` is lhs, sobol or random.
[[nodiscard]] Rows design(std::string_view sampler, std::uint64_t stream, Index points, Index dimensions);

/// Sets the bits of the given features with probability p. Rows i, i + groups, ... follow one scrambled Sobol sequence,
/// so each row has the same law as an independent one, and the groups are independent of each other.
void spread_bernoulli(std::uint64_t stream, BitRows& masks, std::span<const Index> features, double p, Index groups);
/// Past this many dimensions, a Sobol design continues as a Latin hypercube.
inline constexpr Index kSobolDimensions = 3667;

/// Every subset of d features, in the order of the binary numbers.
[[nodiscard]] BitRows all_masks(Index features);

}  // namespace incompat::detail

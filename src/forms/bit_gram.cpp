// Highway includes this file once for each instruction set, and picks one when the program runs.
#include <algorithm>
#include <array>

#include "forms/curvature.hpp"
#include "incompat/forms/bit_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "forms/bit_gram.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incompat::detail::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

/// counts[8 i + j] = the draws in which feature i of one panel and feature j of another are both 1. A panel holds 8
/// features, word after word, so each lane sums for one pair and no sum crosses lanes.
void count_tile(const std::uint64_t* left, const std::uint64_t* right, std::size_t words, std::uint64_t* counts) {
  const hn::CappedTag<std::uint64_t, 8> tag;
  for (std::size_t i = 0; i < 8; i += 4) {
    for (std::size_t j = 0; j < 8; j += hn::Lanes(tag)) {
      auto sum0 = hn::Zero(tag);
      auto sum1 = sum0;
      auto sum2 = sum0;
      auto sum3 = sum0;
#if HWY_TARGET <= HWY_AVX3_DL || !HWY_ARCH_X86
      for (std::size_t w = 0; w < 8 * words; w += 8) {
        const auto other = hn::LoadU(tag, right + w + j);
        const auto common = [&](std::size_t k)
                                HWY_ATTR { return hn::PopulationCount(hn::And(other, hn::Set(tag, left[w + i + k]))); };
        sum0 = hn::Add(sum0, common(0));
        sum1 = hn::Add(sum1, common(1));
        sum2 = hn::Add(sum2, common(2));
        sum3 = hn::Add(sum3, common(3));
      }
#else
      // Without a vector instruction a count costs six. A carry-save adder first folds four words into one to count.
      const auto common = [&](std::size_t w, std::size_t k) HWY_ATTR {
        return hn::And(hn::LoadU(tag, right + w + j), hn::Set(tag, left[w + i + k]));
      };
      const auto carry = [](auto& low, auto a, auto b) HWY_ATTR {
        const auto odd = hn::Xor(a, b);
        const auto high = hn::Or(hn::And(a, b), hn::And(odd, low));
        low = hn::Xor(odd, low);
        return high;
      };
      const auto total = [&](std::size_t k) HWY_ATTR {
        auto ones = hn::Zero(tag);
        auto twos = ones;
        auto fours = ones;
        for (std::size_t w = 0; w < 8 * words; w += 32) {
          const auto first = carry(ones, common(w, k), common(w + 8, k));
          const auto second = carry(ones, common(w + 16, k), common(w + 24, k));
          fours = hn::Add(fours, hn::PopulationCount(carry(twos, first, second)));
        }
        return hn::Add(hn::ShiftLeft<1>(hn::Add(hn::ShiftLeft<1>(fours), hn::PopulationCount(twos))),
                       hn::PopulationCount(ones));
      };
      sum0 = total(0);
      sum1 = total(1);
      sum2 = total(2);
      sum3 = total(3);
#endif
      hn::StoreU(sum0, tag, counts + 8 * i + j);
      hn::StoreU(sum1, tag, counts + 8 * (i + 1) + j);
      hn::StoreU(sum2, tag, counts + 8 * (i + 2) + j);
      hn::StoreU(sum3, tag, counts + 8 * (i + 3) + j);
    }
  }
}

}  // namespace incompat::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incompat {
namespace detail {
namespace {

HWY_EXPORT(count_tile);

/// Transposes 64 × 64 bits by exchanging ever smaller off-diagonal blocks.
void transpose(std::array<std::uint64_t, 64>& block) {
  std::uint64_t low = 0xFFFFFFFF;
  for (std::size_t half = 32; half > 0; half /= 2, low ^= low << half) {
    for (std::size_t row = 0; row < 64; row = (row + half + 1) & ~half) {
      const std::uint64_t differing = ((block[row] >> half) ^ block[row + half]) & low;
      block[row] ^= differing << half;
      block[row + half] ^= differing;
    }
  }
}

std::vector<std::uint64_t> panels_of(const BitRows& bits, Index words) {
  std::vector<std::uint64_t> panels(bits.words_per_row() * 64 * words);
  for (Index w = 0; 64 * w < bits.rows(); ++w) {
    for (Index across = 0; across < bits.words_per_row(); ++across) {
      std::array<std::uint64_t, 64> block{};
      for (Index k = 0; k < std::min<Index>(64, bits.rows() - 64 * w); ++k) block[k] = bits.words(64 * w + k)[across];
      transpose(block);
      for (Index k = 0; k < 64; ++k) panels[((8 * across + k / 8) * words + w) * 8 + k % 8] = block[k];
    }
  }
  return panels;
}

Matrix gram_of(const BitRows& bits) {
  const Index d = bits.columns();
  require_dense_size(d);
  const Index words = (bits.rows() + 255) / 256 * 4;
  const std::vector<std::uint64_t> panels = panels_of(bits, words);
  Matrix result(d, d);
#pragma omp parallel for schedule(dynamic) if (d * d * words > (1 << 22))
  for (Index i = 0; i < d; i += 8) {
    std::array<std::uint64_t, 64> counts{};
    for (Index j = 0; j <= i; j += 8) {
      HWY_DYNAMIC_DISPATCH(count_tile)(panels.data() + i * words, panels.data() + j * words, words, counts.data());
      for (Index a = i; a < std::min(d, i + 8); ++a) {
        for (Index b = j; b < std::min(d, j + 8); ++b) {
          result(b, a) = result(a, b) = static_cast<double>(static_cast<std::int64_t>(counts[8 * (a - i) + b - j]));
        }
      }
    }
  }
  return result;
}

}  // namespace
}  // namespace detail

Matrix BitRows::gram() const { return detail::gram_of(*this); }

}  // namespace incompat
#endif

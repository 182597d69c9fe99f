// Highway includes this file once for each instruction set, and picks one when the program runs.
#include <algorithm>
#include <array>

#include "forms/float_linalg.hpp"

// Arrays of vectors need a fixed width, which rules out SVE and RVV.
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "forms/column_products.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incompat::detail::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

/// Writes the products of four columns with three others, those of the first three first. Their sums fill the
/// registers.
void products_of_tile(const float* const* left, const float* const* right, Index size, float* products) {
  const hn::CappedTag<float, 16> tag;
  const auto lanes = static_cast<Index>(hn::Lanes(tag));
  hn::Vec<decltype(tag)> sums[12];  // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
  HWY_UNROLL(12)
  for (auto& sum : sums) sum = hn::Zero(tag);
  Index n = 0;
  for (; n + lanes <= size; n += lanes) {
    HWY_UNROLL(12)
    for (Index k = 0; k < 12; ++k)
      sums[k] = hn::MulAdd(hn::LoadU(tag, left[k / 3] + n), hn::LoadU(tag, right[k % 3] + n), sums[k]);
  }
  HWY_UNROLL(12)
  for (Index k = 0; k < 12; ++k) products[k] = hn::GetLane(hn::SumOfLanes(tag, sums[k]));
  for (; n < size; ++n) {
    for (Index k = 0; k < 12; ++k) products[k] += left[k / 3][n] * right[k % 3][n];
  }
}

}  // namespace incompat::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incompat::detail {

HWY_EXPORT(products_of_tile);

void column_products(const FloatMatrix& left, const std::vector<Index>& chosen,
                     const Eigen::Ref<const FloatMatrix>& right, FloatMatrix& result) {
  // A tile at the edge repeats its last column.
  const auto of_left = [&](Index i) { return chosen[std::min(i, std::ssize(chosen) - 1)]; };
  const auto of_right = [&](Index j) { return std::min(j, right.cols() - 1); };
  std::array<const float*, 4> lefts{};
  std::array<const float*, 3> rights{};
  std::array<float, 12> products{};
  for (Index j = 0; j < right.cols(); j += 3) {
    for (Index k = 0; k < 3; ++k) rights[k] = right.col(of_right(j + k)).data();
    for (Index i = 0; i < std::ssize(chosen); i += 4) {
      for (Index k = 0; k < 4; ++k) lefts[k] = left.col(of_left(i + k)).data();
      HWY_DYNAMIC_DISPATCH(products_of_tile)(lefts.data(), rights.data(), left.rows(), products.data());
      for (Index k = 0; k < 12; ++k) result(of_left(i + k / 3), of_right(j + k % 3)) = products[k];
    }
  }
}

}  // namespace incompat::detail
#endif

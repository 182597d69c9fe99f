// The matrix product that direct and Winograd convolutions share. It is compiled once for each instruction set, so its
// guard flips with Highway's.
#if defined(INCOMPAT_ACCEL_PRODUCT) == defined(HWY_TARGET_TOGGLE)
#ifdef INCOMPAT_ACCEL_PRODUCT
#undef INCOMPAT_ACCEL_PRODUCT
#else
#define INCOMPAT_ACCEL_PRODUCT
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incompat::detail::accel::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using V = hn::Vec<Tag>;

inline constexpr Index kLanes = hn::MaxLanes(Tag());

/// The sums of a block of kRows rows and kPanel columns fit the registers.
inline constexpr Index kPanel = 2 * kLanes;
inline constexpr Index kRows = 6;

/// Describes result = rows × weights, or += if `adds`. The weights are stored panel by panel, each panel row by row.
struct Product {
  const float* rows;
  Index row_stride;
  const float* weights;
  float* result;
  Index count;    ///< the number of rows, which is even
  Index depth;    ///< a multiple of 4
  Index columns;  ///< a multiple of kPanel
  bool adds = false;
};

/// Multiplies kCount rows by one panel. It prefetches a quarter of a panel from `next`, since the weights rarely fit
/// the cache.
template <Index kCount>
HWY_INLINE void multiply_panel(const Product& product, Index row, Index column, const float* next) {
  const float* rows = product.rows + row * product.row_stride;
  const float* weights = product.weights + column * product.depth;
  float* result = product.result + row * product.columns + column;
  V sums[kCount][2];  // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
  HWY_UNROLL(6)
  for (Index r = 0; r < kCount; ++r) {
    sums[r][0] = product.adds ? hn::Load(Tag(), result + r * product.columns) : hn::Zero(Tag());
    sums[r][1] = product.adds ? hn::Load(Tag(), result + r * product.columns + kLanes) : hn::Zero(Tag());
  }
  for (Index first = 0; first < product.depth; first += 4) {
    __builtin_prefetch(next + first * kPanel / 4, 0, 2);
    HWY_UNROLL(4)
    for (Index step = 0; step < 4; ++step) {
      const Index k = first + step;
      const V low = hn::Load(Tag(), weights + k * kPanel);
      const V high = hn::Load(Tag(), weights + k * kPanel + kLanes);
      HWY_UNROLL(6)
      for (Index r = 0; r < kCount; ++r) {
        const V value = hn::Set(Tag(), rows[r * product.row_stride + k]);
        sums[r][0] = hn::MulAdd(value, low, sums[r][0]);
        sums[r][1] = hn::MulAdd(value, high, sums[r][1]);
      }
    }
  }
  HWY_UNROLL(6)
  for (Index r = 0; r < kCount; ++r) {
    hn::Store(sums[r][0], Tag(), result + r * product.columns);
    hn::Store(sums[r][1], Tag(), result + r * product.columns + kLanes);
  }
}

/// The argument is a copy, so that the compiler knows that no store changes the sizes.
inline void multiply(const Product product) {
  const Index panel_size = product.depth * kPanel;
  for (Index column = 0; column < product.columns; column += kPanel) {
    const float* panel = product.weights + column * product.depth;
    const bool is_last = column + kPanel == product.columns;
    const auto ahead = [&](Index row) { return is_last ? panel : panel + (4 + row / kRows % 4) * panel_size / 4; };
    Index row = 0;
    for (; row + kRows <= product.count; row += kRows) multiply_panel<kRows>(product, row, column, ahead(row));
    if (product.count - row == 4) multiply_panel<4>(product, row, column, ahead(row));
    if (product.count - row == 2) multiply_panel<2>(product, row, column, ahead(row));
  }
}

/// Min and Max are not used, since they would turn NaN into a bound and hide a broken model.
template <class D>
HWY_INLINE hn::Vec<D> clamped(D tag, hn::Vec<D> value, float low, float high) {
  value = hn::IfThenElse(hn::Lt(value, hn::Set(tag, low)), hn::Set(tag, low), value);
  return hn::IfThenElse(hn::Gt(value, hn::Set(tag, high)), hn::Set(tag, high), value);
}

}  // namespace incompat::detail::accel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

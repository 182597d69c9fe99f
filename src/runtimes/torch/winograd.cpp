// Highway includes this file once for each instruction set, and picks one when the program runs.
#include "runtimes/torch/winograd.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <numeric>

// Arrays of vectors need a width that is known when compiling.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtimes/torch/winograd.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incompat::detail::winograd::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

using std::int64_t;
using Tag = hn::CappedTag<float, 16>;
using V = hn::Vec<Tag>;

constexpr int64_t kLanes = hn::MaxLanes(Tag());
constexpr int64_t kPanel = 2 * kLanes;  // outputs, and
constexpr int64_t kRows = 6;            // tiles, whose sums fit the registers

constexpr float kA = 0.75F;
constexpr float kB = 1 / kA;

int64_t panel_width() { return kPanel; }

HWY_INLINE V fma(float factor, V x, V y) { return hn::MulAdd(hn::Set(Tag(), factor), x, y); }

/// Six samples to the six points, in place. Row p holds the product of (x - q) over the other finite points q.
HWY_INLINE void to_points(V& d0, V& d1, V& d2, V& d3, V& d4, V& d5) {
  const V even_a = fma(-kB * kB, d2, d4);
  const V odd_a = fma(-kB * kB, d1, d3);
  const V even_b = fma(-kA * kA, d2, d4);
  const V odd_b = fma(-kA * kA, d1, d3);
  d0 = fma(-(kA * kA + kB * kB), d2, hn::Add(d0, d4));
  d5 = fma(-(kA * kA + kB * kB), d3, hn::Add(d1, d5));
  d1 = fma(kA, odd_a, even_a);
  d2 = fma(-kA, odd_a, even_a);
  d3 = fma(kB, odd_b, even_b);
  d4 = fma(-kB, odd_b, even_b);
}

/// Six products to four outputs, left in the first four. Output i weighs point p by p^i.
HWY_INLINE void from_points(V& m0, V& m1, V& m2, V& m3, V m4, V m5) {
  const V sum_a = hn::Add(m1, m2);
  const V gap_a = hn::Sub(m1, m2);
  const V sum_b = hn::Add(m3, m4);
  const V gap_b = hn::Sub(m3, m4);
  m0 = hn::Add(m0, hn::Add(sum_a, sum_b));
  m1 = fma(kA, gap_a, hn::Mul(hn::Set(Tag(), kB), gap_b));
  m2 = fma(kA * kA, sum_a, hn::Mul(hn::Set(Tag(), kB * kB), sum_b));
  m3 = fma(kA * kA * kA, gap_a, fma(kB * kB * kB, gap_b, m5));
}

struct Tile {
  Tile(const Problem& problem, int64_t index) {
    const int64_t across = (problem.width + 3) / 4;
    const int64_t down = (problem.height + 3) / 4;
    first_pixel = index / (across * down) * problem.height * problem.width;
    top = index / across % down * 4;
    left = index % across * 4;
  }

  int64_t first_pixel, top, left;
};

/// Writes the tile's channels for point k at points + k * stride.
void transform_input(const Problem& problem, const Tile& tile, const float* zeros, float* points, int64_t stride) {
  std::array<const float*, 36> pixels{};
  for (int64_t k = 0; k < 36; ++k) {
    const int64_t y = tile.top - 1 + k / 6;
    const int64_t x = tile.left - 1 + k % 6;
    const bool inside = y >= 0 && y < problem.height && x >= 0 && x < problem.width;
    pixels[k] = inside ? problem.input + (tile.first_pixel + y * problem.width + x) * problem.inputs : zeros;
  }
  for (int64_t c = 0; c < problem.inputs; c += kLanes) {
    V d[6][6];  // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
    for (int64_t j = 0; j < 6; ++j) {
      HWY_UNROLL(6)
      for (int64_t i = 0; i < 6; ++i) d[i][j] = hn::LoadU(Tag(), pixels[6 * i + j] + c);
      to_points(d[0][j], d[1][j], d[2][j], d[3][j], d[4][j], d[5][j]);
    }
    for (int64_t i = 0; i < 6; ++i) {
      to_points(d[i][0], d[i][1], d[i][2], d[i][3], d[i][4], d[i][5]);
      HWY_UNROLL(6)
      for (int64_t j = 0; j < 6; ++j) hn::Store(d[i][j], Tag(), points + (6 * i + j) * stride + c);
    }
  }
}

void transform_output(const Problem& problem, const Tile& tile, const float* points, int64_t stride) {
  const int64_t rows = std::min<int64_t>(4, problem.height - tile.top);
  const int64_t columns = std::min<int64_t>(4, problem.width - tile.left);
  for (int64_t c = 0; c < problem.outputs; c += kLanes) {
    V m[6][6];  // NOLINT(modernize-avoid-c-arrays)
    for (int64_t j = 0; j < 6; ++j) {
      HWY_UNROLL(6)
      for (int64_t i = 0; i < 6; ++i) m[i][j] = hn::Load(Tag(), points + (6 * i + j) * stride + c);
      from_points(m[0][j], m[1][j], m[2][j], m[3][j], m[4][j], m[5][j]);
    }
    const V bias = hn::LoadU(Tag(), problem.bias + c);
    for (int64_t i = 0; i < rows; ++i) {
      from_points(m[i][0], m[i][1], m[i][2], m[i][3], m[i][4], m[i][5]);
      for (int64_t j = 0; j < columns; ++j) {
        const int64_t at = (tile.first_pixel + (tile.top + i) * problem.width + tile.left + j) * problem.outputs + c;
        V value = hn::Add(m[i][j], bias);
        if (problem.residual != nullptr) value = hn::Add(value, hn::LoadU(Tag(), problem.residual + at));
        // Not Max, which would turn NaN into 0 and hide a broken model.
        if (problem.relu) value = hn::IfThenZeroElse(hn::Lt(value, hn::Zero(Tag())), value);
        hn::StoreU(value, Tag(), problem.output + at);
      }
    }
  }
}

/// kCount tiles times one panel of weights. `next` is fetched meanwhile, since the weights rarely fit the cache.
template <int64_t kCount>
HWY_INLINE void multiply_panel(const float* tiles, const float* weights, const float* next, float* result,
                               int64_t inputs, int64_t outputs) {
  V sums[kCount][2];  // NOLINT(modernize-avoid-c-arrays)
  HWY_UNROLL(6)
  for (int64_t r = 0; r < kCount; ++r) sums[r][0] = sums[r][1] = hn::Zero(Tag());
  for (int64_t first = 0; first < inputs; first += 4) {
    __builtin_prefetch(next + first * kPanel / 4, 0, 2);
    HWY_UNROLL(4)
    for (int64_t step = 0; step < 4; ++step) {
      const int64_t c = first + step;
      const V low = hn::LoadU(Tag(), weights + c * kPanel);
      const V high = hn::LoadU(Tag(), weights + c * kPanel + kLanes);
      HWY_UNROLL(6)
      for (int64_t r = 0; r < kCount; ++r) {
        const V value = hn::Set(Tag(), tiles[r * inputs + c]);
        sums[r][0] = hn::MulAdd(value, low, sums[r][0]);
        sums[r][1] = hn::MulAdd(value, high, sums[r][1]);
      }
    }
  }
  HWY_UNROLL(6)
  for (int64_t r = 0; r < kCount; ++r) {
    hn::Store(sums[r][0], Tag(), result + r * outputs);
    hn::Store(sums[r][1], Tag(), result + r * outputs + kLanes);
  }
}

/// One point's product for an even number of tiles.
void multiply(const float* tiles, const float* weights, float* result, int64_t count, int64_t inputs, int64_t outputs) {
  for (int64_t k = 0; k < outputs; k += kPanel) {
    const float* panel = weights + k * inputs;
    const auto ahead = [&](int64_t row) {
      return panel + (k + kPanel < outputs ? (4 + row / kRows % 4) * inputs * kPanel / 4 : 0);
    };
    int64_t row = 0;
    for (; row + kRows <= count; row += kRows) {
      multiply_panel<kRows>(tiles + row * inputs, panel, ahead(row), result + row * outputs + k, inputs, outputs);
    }
    if (count - row == 4)
      multiply_panel<4>(tiles + row * inputs, panel, ahead(row), result + row * outputs + k, inputs, outputs);
    if (count - row == 2)
      multiply_panel<2>(tiles + row * inputs, panel, ahead(row), result + row * outputs + k, inputs, outputs);
  }
}

/// Room for a block of tiles at all 36 points, before and after the product.
class Workspace {
 public:
  Workspace(const Problem& problem, int64_t tiles)
      // Odd numbers of cache lines, so that the 36 streams do not fight over one cache set.
      : before_stride_(tiles * problem.inputs + 16), after_stride_(tiles * problem.outputs + 16) {
    thread_local hwy::AlignedVector<float> memory;
    const auto needed = static_cast<std::size_t>(36 * (before_stride_ + after_stride_) + problem.inputs);
    if (memory.size() < needed) memory.resize(needed);
    before_ = memory.data();
    after_ = before_ + 36 * before_stride_;
    zeros_ = after_ + 36 * after_stride_;
    std::fill_n(zeros_, problem.inputs, 0.0F);
  }

  void load(const Problem& problem, int64_t first, int64_t i, int64_t total) const {
    transform_input(problem, Tile(problem, std::min(first + i, total - 1)), zeros_, before_ + i * problem.inputs,
                    before_stride_);
  }
  void multiply_at(const Problem& problem, int64_t point, int64_t count) const {
    multiply(before_ + point * before_stride_, problem.packed + point * problem.inputs * problem.outputs,
             after_ + point * after_stride_, count, problem.inputs, problem.outputs);
  }
  void store(const Problem& problem, int64_t first, int64_t i) const {
    transform_output(problem, Tile(problem, first + i), after_ + i * problem.outputs, after_stride_);
  }

 private:
  int64_t before_stride_, after_stride_;
  float *before_, *after_, *zeros_;
};

void run(const Problem& problem) {
  const int64_t total = problem.batch * ((problem.height + 3) / 4) * ((problem.width + 3) / 4);
  const auto even = [](int64_t count) { return count + count % 2; };
  if (problem.inputs * problem.outputs <= 128 * 128) {
    // The weights stay in the cache, so each thread takes blocks of its own from start to end.
    constexpr int64_t kBlock = 24;
#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < total; first += kBlock) {
      const Workspace space(problem, kBlock);
      const int64_t count = std::min(kBlock, total - first);
      for (int64_t i = 0; i < even(count); ++i) space.load(problem, first, i, total);
      for (int64_t point = 0; point < 36; ++point) space.multiply_at(problem, point, even(count));
      for (int64_t i = 0; i < count; ++i) space.store(problem, first, i);
    }
    return;
  }
  // Large weights are read once for many tiles, and the threads share out the points.
  const int64_t blocks = (total + 143) / 144;
  const int64_t block = even((total + blocks - 1) / blocks);
  const Workspace space(problem, block);
#pragma omp parallel
  for (int64_t first = 0; first < total; first += block) {
    const int64_t count = std::min(block, total - first);
#pragma omp for
    for (int64_t i = 0; i < even(count); ++i) space.load(problem, first, i, total);
#pragma omp for schedule(dynamic)
    for (int64_t point = 0; point < 36; ++point) space.multiply_at(problem, point, even(count));
#pragma omp for
    for (int64_t i = 0; i < count; ++i) space.store(problem, first, i);
  }
}

}  // namespace incompat::detail::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incompat::detail::winograd {
namespace {

HWY_EXPORT(run);
HWY_EXPORT(panel_width);

/// Row p evaluates a filter at point p, over the product of p's distances from the other finite points.
std::array<std::array<double, 3>, 6> filter_transform() {
  constexpr std::array kPoints{0.0, 0.75, -0.75, 4.0 / 3, -4.0 / 3};
  std::array<std::array<double, 3>, 6> rows{};
  for (std::size_t p = 0; p < kPoints.size(); ++p) {
    double distances = 1;
    for (const double other : kPoints) distances *= other == kPoints[p] ? 1 : kPoints[p] - other;
    rows[p] = {1 / distances, kPoints[p] / distances, kPoints[p] * kPoints[p] / distances};
  }
  rows[5] = {0, 0, 1};
  return rows;
}

}  // namespace

std::vector<float> pack(const float* weights, std::int64_t outputs, std::int64_t inputs) {
  const auto G = filter_transform();
  const std::int64_t panel = HWY_DYNAMIC_DISPATCH(panel_width)();
  std::vector<float> packed(36 * outputs * inputs);
#pragma omp parallel for
  for (std::int64_t point = 0; point < 36; ++point) {
    std::array<double, 9> factors{};
    for (std::size_t i = 0; i < 9; ++i) factors[i] = G[point / 6][i / 3] * G[point % 6][i % 3];
    for (std::int64_t k = 0; k < outputs; ++k) {
      float* target = &packed[(point * outputs + k - k % panel) * inputs + k % panel];
      for (std::int64_t c = 0; c < inputs; ++c) {
        const float* filter = weights + (k * inputs + c) * 9;
        target[c * panel] = static_cast<float>(std::transform_reduce(factors.begin(), factors.end(), filter, 0.0));
      }
    }
  }
  return packed;
}

void convolve(const Problem& problem) { HWY_DYNAMIC_DISPATCH(run)(problem); }

}  // namespace incompat::detail::winograd
#endif

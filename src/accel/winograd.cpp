// Highway includes this file once for each instruction set, and picks one when the program runs.
#include "accel/winograd.hpp"

#include <algorithm>
#include <array>

#include "accel/blocks.hpp"
#include "accel/kernels.hpp"

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS INCOMPAT_SKIPPED_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accel/winograd.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h

#include "accel/product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incompat::detail::accel::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

/// This holds copies of the sizes, so that the compiler knows that no store changes them.
struct Problem : WinogradProblem {
  Index height = layer.to.height;
  Index width = layer.to.width;
  Index inputs = layer.from.channels;
  Index outputs = layer.to.channels;
};

constexpr float kA = 0.75F;
constexpr float kB = 1 / kA;

HWY_INLINE V fma(float factor, V x, V y) { return hn::MulAdd(hn::Set(Tag(), factor), x, y); }

/// Transforms six samples to the six points, in place. Row p holds the product of (x - q) over the other finite points
/// q.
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

/// Transforms six products to four outputs, in the first four arguments. Output i weighs point p by p^i.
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
  Index first_pixel;  ///< the first pixel of the tile's image
  Index top;
  Index left;
};

bool holds_new_pixel(const Problem& problem, const Tile& tile) {
  for (Index y = tile.top; y < std::min(tile.top + 4, problem.height); ++y) {
    for (Index x = tile.left; x < std::min(tile.left + 4, problem.width); ++x) {
      if (problem.layouts.result.is_new(tile.first_pixel + y * problem.width + x)) return true;
    }
  }
  return false;
}

std::vector<Tile> tiles_to_compute(const Problem& problem) {
  std::vector<Tile> tiles;
  for (Index image = 0; image < problem.batch; ++image) {
    for (Index top = 0; top < problem.height; top += 4) {
      for (Index left = 0; left < problem.width; left += 4) {
        const Tile tile{image * problem.height * problem.width, top, left};
        if (holds_new_pixel(problem, tile)) tiles.push_back(tile);
      }
    }
  }
  return tiles;
}

/// The 6 × 6 pixels that a tile reads, with `zeros` for those outside the image.
HWY_INLINE std::array<const float*, 36> inputs_of(const Problem& problem, const Tile& tile, const float* zeros) {
  std::array<const float*, 36> pixels{};
  for (Index k = 0; k < 36; ++k) {
    const Index y = tile.top - 1 + k / 6;
    const Index x = tile.left - 1 + k % 6;
    const bool inside = y >= 0 && y < problem.height && x >= 0 && x < problem.width;
    const Index pixel = tile.first_pixel + y * problem.width + x;
    pixels[k] = inside ? problem.input + problem.layouts.input.slot_of(pixel) * problem.inputs : zeros;
  }
  return pixels;
}

/// Writes the tile's channels for point k at points + k * stride.
void transform_input(const Problem problem, const Tile& tile, const float* zeros, float* points, Index stride) {
  const std::array<const float*, 36> pixels = inputs_of(problem, tile, zeros);
  for (Index c = 0; c < problem.inputs; c += kLanes) {
    V d[6][6];  // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
    for (Index j = 0; j < 6; ++j) {
      HWY_UNROLL(6)
      for (Index i = 0; i < 6; ++i) d[i][j] = hn::LoadU(Tag(), pixels[6 * i + j] + c);
      to_points(d[0][j], d[1][j], d[2][j], d[3][j], d[4][j], d[5][j]);
    }
    for (Index i = 0; i < 6; ++i) {
      to_points(d[i][0], d[i][1], d[i][2], d[i][3], d[i][4], d[i][5]);
      HWY_UNROLL(6)
      for (Index j = 0; j < 6; ++j) hn::Store(d[i][j], Tag(), points + (6 * i + j) * stride + c);
    }
  }
}

HWY_INLINE bool is_zero(const float* pixel, Index channels) {
  for (Index c = 0; c < channels; c += kLanes) {
    if (!hn::AllTrue(Tag(), hn::Eq(hn::LoadU(Tag(), pixel + c), hn::Zero(Tag())))) return false;
  }
  return true;
}

/// Whether the output at row i and column j of the tile that reads `pixels` sees only zeros.
HWY_INLINE bool is_window_zero(const std::array<const float*, 36>& pixels, Index i, Index j, Index channels) {
  // These are offsets from the window's corner. The centre comes first, since it is never padding and rarely zero.
  constexpr std::array<Index, 9> kWindow{7, 0, 1, 2, 6, 8, 12, 13, 14};
  return std::ranges::all_of(kWindow, [&](Index tap) HWY_ATTR { return is_zero(pixels[6 * i + j + tap], channels); });
}

/// Where one of a tile's 16 outputs goes.
struct Output {
  float* result = nullptr;  ///< null if it is a repeat, or lies outside the image
  const float* residual = nullptr;
  bool sees_only_zeros = false;
};

HWY_INLINE std::array<Output, 16> outputs_of(const Problem& problem, const Tile& tile, const float* zeros) {
  const std::array<const float*, 36> pixels = inputs_of(problem, tile, zeros);
  std::array<Output, 16> outputs{};
  for (Index k = 0; k < 16; ++k) {
    const Index y = tile.top + k / 4;
    const Index x = tile.left + k % 4;
    const Index pixel = tile.first_pixel + y * problem.width + x;
    if (y >= problem.height || x >= problem.width || !problem.layouts.result.is_new(pixel)) continue;
    outputs[k].result = problem.result + problem.layouts.result.slot_of(pixel) * problem.outputs;
    if (problem.residual != nullptr)
      outputs[k].residual = problem.residual + problem.layouts.residual.slot_of(pixel) * problem.outputs;
    outputs[k].sees_only_zeros = is_window_zero(pixels, k / 4, k % 4, problem.inputs);
  }
  return outputs;
}

void transform_output(const Problem problem, const Tile& tile, const float* zeros, const float* points, Index stride) {
  const std::array<Output, 16> outputs = outputs_of(problem, tile, zeros);
  const float low = problem.layer.low;
  const float high = problem.layer.high;
  for (Index c = 0; c < problem.outputs; c += kLanes) {
    V m[6][6];  // NOLINT(modernize-avoid-c-arrays)
    for (Index j = 0; j < 6; ++j) {
      HWY_UNROLL(6)
      for (Index i = 0; i < 6; ++i) m[i][j] = hn::Load(Tag(), points + (6 * i + j) * stride + c);
      from_points(m[0][j], m[1][j], m[2][j], m[3][j], m[4][j], m[5][j]);
    }
    const V bias = hn::LoadU(Tag(), problem.layer.bias.data() + c);
    for (Index i = 0; i < 4; ++i) {
      from_points(m[i][0], m[i][1], m[i][2], m[i][3], m[i][4], m[i][5]);
      for (Index j = 0; j < 4; ++j) {
        const auto [result, residual, sees_only_zeros] = outputs[4 * i + j];
        if (result == nullptr) continue;
        V value = sees_only_zeros ? bias : hn::Add(m[i][j], bias);
        if (residual != nullptr) value = hn::Add(value, hn::LoadU(Tag(), residual + c));
        hn::StoreU(clamped(Tag(), value, low, high), Tag(), result + c);
      }
    }
  }
}

/// Memory for a block of tiles at all 36 points, before and after the product.
class Workspace {
 public:
  Workspace(const Problem& problem, Index tiles)
      // The strides are odd numbers of cache lines, so that the 36 streams do not fight over one cache set.
      : before_stride_(tiles * problem.inputs + 16), after_stride_(tiles * problem.outputs + 16) {
    before_ = scratch(36 * (before_stride_ + after_stride_) + problem.inputs);
    after_ = before_ + 36 * before_stride_;
    zeros_ = after_ + 36 * after_stride_;
    std::fill_n(zeros_, problem.inputs, 0.0F);
  }

  void load(const Problem& problem, const Tile& tile, Index i) const {
    transform_input(problem, tile, zeros_, before_ + i * problem.inputs, before_stride_);
  }
  void multiply_at(const Problem& problem, Index point, Index count) const {
    multiply({.rows = before_ + point * before_stride_,
              .row_stride = problem.inputs,
              .weights = problem.packed + point * problem.inputs * problem.outputs,
              .result = after_ + point * after_stride_,
              .count = count,
              .depth = problem.inputs,
              .columns = problem.outputs});
  }
  void store(const Problem& problem, const Tile& tile, Index i) const {
    transform_output(problem, tile, zeros_, after_ + i * problem.outputs, after_stride_);
  }

 private:
  Index before_stride_, after_stride_;
  float *before_, *after_, *zeros_;
};

void convolve_tiles(const WinogradProblem& given) {
  const Problem problem{given};
  std::vector<Tile> tiles = tiles_to_compute(problem);
  const Index total = std::ssize(tiles);
  tiles.push_back(tiles.back());  // the product takes rows in pairs, so an odd count loads one more
  const auto even = [](Index count) { return count + count % 2; };
  if (problem.inputs * problem.outputs <= 128 * 128) {
    // The weights stay in the cache, so each thread takes blocks of its own from start to end.
    constexpr Index kTiles = 24;
#pragma omp parallel for schedule(dynamic)
    for (Index first = 0; first < total; first += kTiles) {
      const Workspace space(problem, kTiles);
      const Index count = std::min(kTiles, total - first);
      for (Index i = 0; i < even(count); ++i) space.load(problem, tiles[first + i], i);
      for (Index point = 0; point < 36; ++point) space.multiply_at(problem, point, even(count));
      for (Index i = 0; i < count; ++i) space.store(problem, tiles[first + i], i);
    }
    return;
  }
  // Large weights are read once for many tiles, and the threads share out the points.
  const Index blocks = (total + 143) / 144;
  const Index block = even((total + blocks - 1) / blocks);
  const Workspace space(problem, block);
#pragma omp parallel
  for (Index first = 0; first < total; first += block) {
    const Index count = std::min(block, total - first);
#pragma omp for
    for (Index i = 0; i < even(count); ++i) space.load(problem, tiles[first + i], i);
#pragma omp for schedule(dynamic)
    for (Index point = 0; point < 36; ++point) space.multiply_at(problem, point, even(count));
#pragma omp for
    for (Index i = 0; i < count; ++i) space.store(problem, tiles[first + i], i);
  }
}

}  // namespace
}  // namespace incompat::detail::accel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incompat::detail::accel {
namespace {

HWY_EXPORT(convolve_tiles);

/// Both numbers of channels must be multiples of the widest panel.
constexpr Index kChannelStep = 32;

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

bool supports_winograd(const Layer& layer) {
  constexpr WindowAxis kKeepsSize{.size = 3, .padding = 1};
  constexpr Index kMinSide = 3;  // below it, most of a tile is wasted
  return layer.kind == Layer::Kind::kConvolution && layer.window == Window{kKeepsSize, kKeepsSize} &&
         layer.from.channels % kChannelStep == 0 && layer.to.channels % kChannelStep == 0 &&
         std::min(layer.to.height, layer.to.width) >= kMinSide;
}

Floats pack_winograd(const Layer& layer) {
  const auto G = filter_transform();
  Eigen::Matrix<float, 9, 36> to_points;
  for (Index tap = 0; tap < 9; ++tap) {
    for (Index point = 0; point < 36; ++point)
      to_points(tap, point) = static_cast<float>(G[point / 6][tap / 3] * G[point % 6][tap % 3]);
  }
  const Index panel = panel_width();
  const Index inputs = layer.from.channels;
  const Index outputs = layer.to.channels;
  Floats packed(36 * outputs * inputs);
#pragma omp parallel for
  for (Index left = 0; left < outputs; left += panel) {
    Eigen::Matrix<float, Eigen::Dynamic, 9> filters(inputs * panel, 9);
    for (Index j = 0; j < panel; ++j) {
      filters(Eigen::seqN(j, inputs, panel), Eigen::placeholders::all) =
          Eigen::MatrixXf::Map(&layer.weights[(left + j) * 9 * inputs], inputs, 9);
    }
    for (Index point = 0; point < 36; ++point)
      packed.segment((point * outputs + left) * inputs, inputs * panel).noalias() = filters * to_points.col(point);
  }
  return packed;
}

Layer transposed_convolution(const Layer& layer) {
  const Index inputs = layer.from.channels;
  const Index outputs = layer.to.channels;
  Layer back{.kind = layer.kind, .window = layer.window, .from = layer.to, .to = layer.from};
  back.bias.resize(inputs);
  back.weights.resize(layer.weights.size());
  for (Index k = 0; k < outputs; ++k) {
    for (Index tap = 0; tap < 9; ++tap) {
      for (Index c = 0; c < inputs; ++c)
        back.weights[(c * 9 + 8 - tap) * outputs + k] = layer.weights[(k * 9 + tap) * inputs + c];
    }
  }
  return back;
}

void convolve_by_winograd(const WinogradProblem& problem) { HWY_DYNAMIC_DISPATCH(convolve_tiles)(problem); }

}  // namespace incompat::detail::accel
#endif

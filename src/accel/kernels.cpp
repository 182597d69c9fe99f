// Highway includes this file once for each instruction set, and picks one when the program runs.
#include "accel/kernels.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "accel/blocks.hpp"
#include "accel/window_cursor.hpp"

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS INCOMPAT_SKIPPED_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accel/kernels.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h

#include "accel/product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incompat::detail::accel::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

/// Calls step(tag, i) on whole vectors, and then on single floats.
template <class Step>
HWY_INLINE void over_lanes(Index count, const Step& step) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) step(Tag(), i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

HWY_INLINE void add_to(float* target, const float* values, Index count) {
  over_lanes(count, [&](auto tag, Index i) HWY_ATTR {
    hn::StoreU(hn::Add(hn::LoadU(tag, target + i), hn::LoadU(tag, values + i)), tag, target + i);
  });
}

/// Copies whole vectors, so it reads up to one past the end, and writes zeros there.
HWY_INLINE void copy_with_zeros(const float* values, Index count, float* target) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(hn::LoadU(Tag(), values + i), Tag(), target + i);
  if (i < count)
    hn::StoreU(hn::IfThenElseZero(hn::FirstN(Tag(), count - i), hn::LoadU(Tag(), values + i)), Tag(), target + i);
}

/// Writes whole vectors of zeros, so it may write up to one past the end.
HWY_INLINE void clear(float* first, const float* end) {
  for (; first < end; first += kLanes) hn::StoreU(hn::Zero(Tag()), Tag(), first);
}

/// One thread's memory for a block of pixels.
struct Workspace {
  Workspace(const Layer& layer, const PackedMatrix& weights, Index pixels)
      : stride(weights.depth + kCacheLine),  // so that the rows do not fight over one set of the cache
        rows(scratch((pixels + 1) * (stride + weights.columns) + kCacheLine)),
        products(rows + round_up((pixels + 1) * stride, kCacheLine)),
        taps(pixels * layer.window.taps()),
        residuals(pixels) {}

  /// Multiplies the first `count` rows, whose first `filled` entries are set.
  void multiply_by(const PackedMatrix& weights, Index count, Index filled) const {
    for (Index i = 0; i < count; ++i) clear(rows + i * stride + filled, rows + i * stride + weights.depth);
    if (count % 2 == 1) std::fill_n(rows + count * stride, weights.depth, 0.0F);
    for (Index first = 0; first < weights.depth; first += kSlice) {
      multiply({.rows = rows + first,
                .row_stride = stride,
                .weights = weights.values.data() + first * weights.columns,
                .result = products,
                .count = round_up(count, 2),
                .depth = std::min(kSlice, weights.depth - first),
                .columns = weights.columns,
                .adds = first > 0});
    }
  }

  Index stride;
  float* rows;
  float* products;
  std::vector<Index> taps;
  std::vector<Index> residuals;
};

/// Calls visit(tap, length) for each run of taps that are neighbours in memory, and for each tap in the padding.
template <class Visit>
HWY_INLINE void for_each_run(const Index* taps, Index count, const Visit& visit) {
  for (Index first = 0, end = 1; first < count; first = end++) {
    while (end < count && taps[first] != kPadding && taps[end] == taps[end - 1] + 1) ++end;
    visit(first, end - first);
  }
}

/// Adds the bias and the residual to window(tag, channel), clamps the sum, and stores it as one pixel.
template <class OfWindow>
HWY_INLINE void finish_pixel(const Layer& layer, const float* residual, float* result, const OfWindow& window) {
  const float* bias = layer.bias.data();
  const float low = layer.low;
  const float high = layer.high;
  over_lanes(layer.to.channels, [&](auto tag, Index c) HWY_ATTR {
    auto value = hn::Add(window(tag, c), hn::LoadU(tag, bias + c));
    if (residual != nullptr) value = hn::Add(value, hn::LoadU(tag, residual + c));
    hn::StoreU(clamped(tag, value, low, high), tag, result + c);
  });
}

/// The taps of one pixel that lie inside the image, each with its weights.
class InsideTaps {
 public:
  explicit InsideTaps(const Layer& layer) : layer_(&layer), reads_(layer.window.taps()) {}

  HWY_INLINE void point_at(const float* input, const Index* taps) {
    const Index channels = layer_->from.channels;
    count_ = 0;
    for (Index tap = 0; tap < std::ssize(reads_); ++tap) {
      if (taps[tap] != kPadding) reads_[count_++] = {input + taps[tap] * channels, tap * channels};
    }
  }

  template <class D>
  HWY_INLINE hn::Vec<D> weighted_sum(D tag, Index channel) const {
    const float* weights = layer_->weights.data() + channel;
    auto sum = hn::Zero(tag);
    for (Index i = 0; i < count_; ++i) {
      sum = hn::MulAdd(hn::LoadU(tag, reads_[i].pixel + channel), hn::LoadU(tag, weights + reads_[i].weights), sum);
    }
    return sum;
  }

  /// The maximum is NaN if any value is, as in PyTorch.
  template <class D>
  HWY_INLINE hn::Vec<D> maximum(D tag, Index channel) const {
    auto most = hn::Set(tag, -std::numeric_limits<float>::infinity());
    for (Index i = 0; i < count_; ++i) {
      const auto value = hn::LoadU(tag, reads_[i].pixel + channel);
      most = hn::IfThenElse(hn::Or(hn::Gt(value, most), hn::IsNaN(value)), value, most);
    }
    return most;
  }

 private:
  struct Read {
    const float* pixel;
    Index weights;
  };

  const Layer* layer_;
  std::vector<Read> reads_;
  Index count_ = 0;
};

const float* residual_of(const Layer& layer, const Sources& sources, Index pixel) {
  return sources.residual == nullptr ? nullptr : sources.residual + pixel * layer.to.channels;
}

void gather_located(const Layer& layer, const float* input, const Workspace& space, Index count) {
  const Index channels = layer.from.channels;
  const Index taps = layer.window.taps();
  for (Index i = 0; i < count; ++i) {
    const Index* read = &space.taps[i * taps];
    for_each_run(read, taps, [&](Index tap, Index length) {
      float* target = space.rows + i * space.stride + tap * channels;
      if (read[tap] == kPadding) {
        std::fill_n(target, channels, 0.0F);
      } else {
        std::memcpy(target, input + read[tap] * channels, length * channels * sizeof(float));
      }
    });
  }
}

/// Gathers without a list of taps, which with few channels would cost several times as much as the product.
void gather_from_images(const Layer& layer, const float* input, const Workspace& space, Index first, Index count) {
  const Index channels = layer.from.channels;
  const Index reads = layer.window.taps() * channels;
  const Index stride = space.stride;
  WindowCursor cursor(layer, first);
  for (float* row = space.rows; count > 0; --count, row += stride, cursor.advance()) {
    if (cursor.meets_padding()) clear(row, row + reads);
    cursor.for_each_run([=](Index tap, Index pixel, Index length) HWY_ATTR {
      copy_with_zeros(input + pixel * channels, length * channels, row + tap * channels);
    });
  }
}

/// Fills the workspace's lists for a block of pixels, as far as its kernel reads them.
void locate(const Layer& layer, const Sources& sources, Workspace& space, Index first, Index count) {
  if (sources.locate) return sources.locate(first, count, space.taps.data(), space.residuals.data());
  std::iota(space.residuals.begin(), space.residuals.end(), first);
  if (layer.kind == Layer::Kind::kConvolution) return;
  for (Index i = 0; i < count; ++i) layer.taps_of(first + i, &space.taps[i * layer.window.taps()]);
}

void convolve_block(const Layer& layer, const PackedMatrix& weights, const Sources& sources, const Workspace& space,
                    Index first, Index count, float* result) {
  if (sources.locate) {
    gather_located(layer, sources.input, space, count);
  } else {
    gather_from_images(layer, sources.input, space, first, count);
  }
  space.multiply_by(weights, count, layer.window.taps() * layer.from.channels);
  for (Index i = 0; i < count; ++i) {
    const float* sums = space.products + i * weights.columns;
    finish_pixel(layer, residual_of(layer, sources, space.residuals[i]), result + i * layer.to.channels,
                 [&](auto tag, Index c) HWY_ATTR { return hn::LoadU(tag, sums + c); });
  }
}

void channelwise_block(const Layer& layer, const Sources& sources, const Workspace& space, Index count, float* result) {
  InsideTaps reads(layer);
  for (Index i = 0; i < count; ++i) {
    reads.point_at(sources.input, &space.taps[i * layer.window.taps()]);
    const float* residual = residual_of(layer, sources, space.residuals[i]);
    float* pixel = result + i * layer.to.channels;
    if (layer.kind == Layer::Kind::kMaximum) {
      finish_pixel(layer, residual, pixel, [&](auto tag, Index c) HWY_ATTR { return reads.maximum(tag, c); });
    } else {
      finish_pixel(layer, residual, pixel, [&](auto tag, Index c) HWY_ATTR { return reads.weighted_sum(tag, c); });
    }
  }
}

void apply_all(const Layer& layer, const PackedMatrix& weights, const Sources& sources, Index pixels, float* result) {
  const Index block = block_size(pixels, kRows);
#pragma omp parallel
  {
    Workspace space(layer, weights, block);
#pragma omp for schedule(static)
    for (Index first = 0; first < pixels; first += block) {
      const Index count = std::min(block, pixels - first);
      locate(layer, sources, space, first, count);
      if (layer.kind == Layer::Kind::kConvolution) {
        convolve_block(layer, weights, sources, space, first, count, result + first * layer.to.channels);
      } else {
        channelwise_block(layer, sources, space, count, result + first * layer.to.channels);
      }
    }
  }
}

void clamp_back(const Layer& layer, const BackwardPass& pass) {
  const Index row_size = layer.to.width * layer.to.channels;
#pragma omp parallel for
  for (Index row = 0; row < pass.batch * layer.to.height; ++row) {
    const float* result = pass.result + row * row_size;
    float* gradient = pass.result_gradient + row * row_size;
    const float low = layer.low;
    const float high = layer.high;
    over_lanes(layer.clamps() ? row_size : 0, [&](auto tag, Index i) HWY_ATTR {
      const auto value = hn::LoadU(tag, result + i);
      const auto is_at_bound = hn::Or(hn::Le(value, hn::Set(tag, low)), hn::Ge(value, hn::Set(tag, high)));
      hn::StoreU(hn::IfThenZeroElse(is_at_bound, hn::LoadU(tag, gradient + i)), tag, gradient + i);
    });
    if (pass.residual_gradient != nullptr) add_to(pass.residual_gradient + row * row_size, gradient, row_size);
  }
}

void convolve_back(const Layer& layer, const PackedMatrix& weights, const BackwardPass& pass, Workspace& space,
                   Index first, Index count) {
  const Index outputs = layer.to.channels;
  const Index inputs = layer.from.channels;
  for (Index i = 0; i < count; ++i) {
    copy_with_zeros(pass.result_gradient + (first + i) * outputs, outputs, space.rows + i * space.stride);
  }
  space.multiply_by(weights, count, outputs);
  float* input_gradient = pass.input_gradient;
  WindowCursor cursor(layer, first);
  for (Index i = 0; i < count; ++i, cursor.advance()) {
    const float* products = space.products + i * weights.columns;
    cursor.for_each_run([=](Index tap, Index pixel, Index length) HWY_ATTR {
      add_to(input_gradient + pixel * inputs, products + tap * inputs, length * inputs);
    });
  }
}

/// Of equal values in a maximum's window, the first gets the gradient, as in PyTorch.
void channelwise_back(const Layer& layer, const BackwardPass& pass, Index* taps, Index pixel) {
  const Index channels = layer.to.channels;
  const float* result = pass.result + pixel * channels;
  float* gradient = pass.result_gradient + pixel * channels;
  layer.taps_of(pixel, taps);
  for (Index tap = 0; tap < layer.window.taps(); ++tap) {
    if (taps[tap] == kPadding) continue;
    float* target = pass.input_gradient + taps[tap] * channels;
    if (layer.kind == Layer::Kind::kMaximum) {
      const float* input = pass.input + taps[tap] * channels;
      over_lanes(channels, [&](auto tag, Index c) HWY_ATTR {
        const auto is_maximum = hn::Eq(hn::LoadU(tag, input + c), hn::LoadU(tag, result + c));
        const auto unclaimed = hn::LoadU(tag, gradient + c);
        hn::StoreU(hn::Add(hn::LoadU(tag, target + c), hn::IfThenElseZero(is_maximum, unclaimed)), tag, target + c);
        hn::StoreU(hn::IfThenZeroElse(is_maximum, unclaimed), tag, gradient + c);
      });
    } else {
      const float* weights = layer.weights.data() + tap * channels;
      over_lanes(channels, [&](auto tag, Index c) HWY_ATTR {
        const auto sum =
            hn::MulAdd(hn::LoadU(tag, gradient + c), hn::LoadU(tag, weights + c), hn::LoadU(tag, target + c));
        hn::StoreU(sum, tag, target + c);
      });
    }
  }
}

void pixels_back(const Layer& layer, const PackedMatrix& weights, const BackwardPass& pass, Workspace& space,
                 Index begin, Index end) {
  if (layer.kind == Layer::Kind::kConvolution) {
    for (Index first = begin; first < end; first += kBlock)
      convolve_back(layer, weights, pass, space, first, std::min(kBlock, end - first));
  } else {
    for (Index pixel = begin; pixel < end; ++pixel) channelwise_back(layer, pass, space.taps.data(), pixel);
  }
}

/// A thread takes several whole images if they are small, which fills its blocks and needs no synchronisation.
void images_back(const Layer& layer, const PackedMatrix& weights, const BackwardPass& pass) {
  const Index images = block_size(pass.batch, 1);
#pragma omp parallel
  {
    Workspace space(layer, weights, kBlock);
#pragma omp for
    for (Index first = 0; first < pass.batch; first += images) {
      const Index end = std::min(pass.batch, first + images);
      pixels_back(layer, weights, pass, space, first * layer.to.pixels(), end * layer.to.pixels());
    }
  }
}

/// Windows overlap, so threads take bands of rows: first the even ones, which share no input, and then the odd.
void window_back(const Layer& layer, const PackedMatrix& weights, const BackwardPass& pass) {
  const Extent& to = layer.to;
  if (to.pixels() <= 4 * kBlock) return images_back(layer, weights, pass);
  const Index rows = std::max(ceil_div(layer.window.vertical.span(), layer.window.vertical.stride), kBlock / to.width);
  const Index bands = ceil_div(to.height, rows);
#pragma omp parallel
  {
    Workspace space(layer, weights, kBlock);
    for (Index parity = 0; parity < 2; ++parity) {
#pragma omp for collapse(2)
      for (Index image = 0; image < pass.batch; ++image) {
        for (Index band = parity; band < bands; band += 2) {
          const Index begin = (image * to.height + band * rows) * to.width;
          const Index end = (image * to.height + std::min(to.height, (band + 1) * rows)) * to.width;
          pixels_back(layer, weights, pass, space, begin, end);
        }
      }
    }
  }
}

Index columns_of_panel() { return kPanel; }

}  // namespace
}  // namespace incompat::detail::accel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incompat::detail::accel {
namespace {

HWY_EXPORT(apply_all);
HWY_EXPORT(clamp_back);
HWY_EXPORT(window_back);
HWY_EXPORT(columns_of_panel);

/// Stores the matrix in slices of its depth, and each slice panel by panel.
template <class Entry>
PackedMatrix packed(Index depth, Index columns, const Entry& entry) {
  const Index panel = panel_width();
  PackedMatrix result{.depth = round_up(depth, 4), .columns = round_up(columns, panel)};
  result.values.resize(result.depth * result.columns);
#pragma omp parallel for
  for (Index left = 0; left < result.columns; left += panel) {
    for (Index top = 0; top < result.depth; top += kSlice) {
      const Index rows = std::min(kSlice, result.depth - top);
      float* target = &result.values[top * result.columns + left * rows];
      for (Index k = top; k < top + rows; ++k) {
        for (Index j = left; j < left + panel; ++j) *target++ = k < depth && j < columns ? entry(k, j) : 0;
      }
    }
  }
  return result;
}

}  // namespace

Index panel_width() { return HWY_DYNAMIC_DISPATCH(columns_of_panel)(); }

PackedMatrix pack_forward(const Layer& layer) {
  const Index reads = layer.window.taps() * layer.from.channels;
  return packed(reads, layer.to.channels,
                [&](Index read, Index output) { return layer.weights[output * reads + read]; });
}

PackedMatrix pack_backward(const Layer& layer) {
  const Index reads = layer.window.taps() * layer.from.channels;
  return packed(layer.to.channels, reads,
                [&](Index output, Index read) { return layer.weights[output * reads + read]; });
}

void apply(const Layer& layer, const PackedMatrix& weights, const Sources& sources, Index pixels, float* result) {
  HWY_DYNAMIC_DISPATCH(apply_all)(layer, weights, sources, pixels, result);
}

void backward_clamp(const Layer& layer, const BackwardPass& pass) { HWY_DYNAMIC_DISPATCH(clamp_back)(layer, pass); }

void backward_window(const Layer& layer, const PackedMatrix& weights, const BackwardPass& pass) {
  HWY_DYNAMIC_DISPATCH(window_back)(layer, weights, pass);
}

}  // namespace incompat::detail::accel
#endif

#include "accel/network.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "accel/blocks.hpp"
#include "accel/winograd.hpp"

namespace incompat::detail::accel {
namespace {

/// Winograd's weights are four times as large, and gradients are rare, so only small layers get a backward copy.
constexpr Index kMaxChannelPairsBack = 256 * 256;

/// With fewer channels, looking up each tap's slot costs more than the layer's sums. So the search for repeated pixels
/// starts at the first layer that has this many.
constexpr Index kMinChannelsForRepeats = 16;

/// Says what the new pixels of a layer's result read, as Sources::locate does.
void locate_new_pixels(const Layer& layer, const LayerLayouts& layouts, Index first, Index count, Index* taps,
                       Index* residuals) {
  for (Index i = 0; i < count; ++i) {
    const Index pixel = layouts.result.has_repeats() ? layouts.result.new_pixels()[first + i] : first + i;
    const std::span own_taps(taps + i * layer.window.taps(), layer.window.taps());
    layer.taps_of(pixel, own_taps.data());
    for (Index& tap : own_taps) tap = tap == kPadding ? kPadding : layouts.input.slot_of(tap);
    residuals[i] = layouts.residual.slot_of(pixel);
  }
}

}  // namespace

float* Network::take_for(Index value) {
  const Index size = batch_ * extent_of(value).size() + kCacheLine;
  // Take the smallest free buffer that fits, or else grow the largest.
  const auto misfit = [&](const Buffer& buffer) {
    return std::tuple(!buffer.is_free, buffer.floats.size() < size, std::abs(buffer.floats.size() - size));
  };
  auto best = std::ranges::min_element(buffers_, {}, misfit);
  if (best == buffers_.end() || !best->is_free) best = buffers_.emplace(buffers_.end());
  if (best->floats.size() < size) best->floats.resize(size);
  best->is_free = false;
  return best->floats.data();
}

void Network::give_back(const float* buffer) {
  for (Buffer& one : buffers_) one.is_free = one.is_free || one.floats.data() == buffer;
}

Network::Network(std::vector<Layer> layers)
    : layers_(std::move(layers)), last_readers_(layers_.size() + 1, 0), weights_(layers_.size()) {
  for (Index i = 0; i < std::ssize(layers_); ++i) {
    last_readers_[layers_[i].input] = i;
    if (const auto residual = layers_[i].residual) last_readers_[*residual] = i;
  }
  last_readers_.back() = std::ssize(layers_);
}

const Extent& Network::extent_of(Index value) const { return value == 0 ? layers_[0].from : layers_[value - 1].to; }

void Network::start(Index batch) {
  batch_ = batch;
  for (Buffer& buffer : buffers_) buffer.is_free = true;
  values_.assign(layers_.size() + 1, nullptr);
  layouts_.assign(layers_.size() + 1, PixelLayout());
}

void Network::apply(Index layer, const Sources& sources, Index pixels, float* result) {
  PackedMatrix& packed = weights_[layer].forward;
  if (layers_[layer].kind == Layer::Kind::kConvolution && packed.depth == 0) packed = pack_forward(layers_[layer]);
  accel::apply(layers_[layer], packed, sources, pixels, result);
}

Index Network::new_pixels_in(Index value) const {
  const PixelLayout& layout = layouts_[value];
  return layout.has_repeats() ? std::ssize(layout.new_pixels()) : batch_ * extent_of(value).pixels();
}

/// Compares pixels bit by bit in each value that is still to be read. The direct sums before this keep equal bits.
void Network::find_repeats() {
  for (Index value = 0; value < std::ssize(values_); ++value) {
    if (values_[value] != nullptr) layouts_[value] = PixelLayout::of_stored(values_[value], extent_of(value), batch_);
  }
}

void Network::run(Index layer, Algorithm algorithm) {
  const Layer& current = layers_[layer];
  const PixelLayout in_order;
  const PixelLayout& of_input = layouts_[current.input];
  const PixelLayout& of_residual = current.residual ? layouts_[*current.residual] : in_order;
  layouts_[layer + 1] = PixelLayout::of_result(current, of_input, of_residual);
  const LayerLayouts layouts{of_input, of_residual, layouts_[layer + 1]};

  const float* input = values_[current.input];
  const float* residual = current.residual ? values_[*current.residual] : nullptr;
  float* result = values_[layer + 1] = take_for(layer + 1);
  if (algorithm == Algorithm::kFastest && supports_winograd(current)) {
    Floats& packed = weights_[layer].winograd;
    if (packed.size() == 0) packed = pack_winograd(current);
    convolve_by_winograd({current, packed.data(), input, residual, result, batch_, layouts});
    return;
  }
  Sources sources{input, residual};
  if (of_input.has_repeats() || of_residual.has_repeats())
    sources.locate = std::bind_front(locate_new_pixels, std::cref(current), layouts);
  apply(layer, sources, new_pixels_in(layer + 1), result);
}

/// Returns the last value with its repeated pixels written out.
const float* Network::whole_result() {
  const PixelLayout& layout = layouts_.back();
  if (!layout.has_repeats()) return values_.back();
  const Index channels = result().channels;
  float* whole = take_for(std::ssize(layers_));
#pragma omp parallel for
  for (Index pixel = 0; pixel < batch_ * result().pixels(); ++pixel)
    std::copy_n(values_.back() + layout.slot_of(pixel) * channels, channels, whole + pixel * channels);
  return whole;
}

const float* Network::forward(Index batch, const Fill& fill, Index skipped) {
  start(batch);
  for (Index value = 0; value <= skipped; ++value) {
    if (is_read_from(skipped, value)) fill(value, values_[value] = take_for(value));
  }
  bool has_looked = false;
  for (Index layer = skipped; layer < std::ssize(layers_); ++layer) {
    if (layers_[layer].from.channels >= kMinChannelsForRepeats && !std::exchange(has_looked, true)) find_repeats();
    run(layer, Algorithm::kFastest);
    for (Index value = 0; value <= layer; ++value) {
      if (values_[value] != nullptr && !is_read_from(layer + 1, value))
        give_back(std::exchange(values_[value], nullptr));
    }
  }
  return whole_result();
}

void Network::run_back(Index layer, const BackwardPass& pass) {
  const Layer& current = layers_[layer];
  Weights& weights = weights_[layer];
  if (current.clamps() || current.residual) backward_clamp(current, pass);
  if (supports_winograd(current) && current.from.channels * current.to.channels <= kMaxChannelPairsBack) {
    if (weights.reversed_winograd.size() == 0) {
      weights.reversed = transposed_convolution(current);
      weights.reversed_winograd = pack_winograd(weights.reversed);
      weights.reversed.weights = std::vector<float>();
    }
    const PixelLayout in_order;
    convolve_by_winograd({.layer = weights.reversed,
                          .packed = weights.reversed_winograd.data(),
                          .input = pass.result_gradient,
                          .residual = pass.input_gradient,
                          .result = pass.input_gradient,
                          .batch = batch_,
                          .layouts = {in_order, in_order, in_order}});
    return;
  }
  if (current.kind == Layer::Kind::kConvolution && weights.backward.depth == 0)
    weights.backward = pack_backward(current);
  backward_window(current, weights.backward, pass);
}

const float* Network::gradient(Index batch, const Fill& fill, const std::function<void(const float*, float*)>& rest) {
  start(batch);
  fill(0, values_[0] = take_for(0));
  // Direct sums keep exact zeros and ties, on which the gradient of a ReLU or a maximum depends.
  const Index last = std::ssize(layers_);
  for (Index layer = 0; layer < last; ++layer) run(layer, Algorithm::kDirect);

  std::vector<float*> gradients(values_.size(), nullptr);
  const auto gradient_at = [&](Index value) {
    if (gradients[value] == nullptr) {
      gradients[value] = take_for(value);
      const Index size = extent_of(value).size();
#pragma omp parallel for
      for (Index image = 0; image < batch; ++image) std::fill_n(gradients[value] + image * size, size, 0.0F);
    }
    return gradients[value];
  };
  rest(values_[last], gradients[last] = take_for(last));
  for (Index layer = last - 1; layer >= 0; --layer) {
    const Layer& current = layers_[layer];
    run_back(layer, {.input = values_[current.input],
                     .result = values_[layer + 1],
                     .input_gradient = gradient_at(current.input),
                     .residual_gradient = current.residual ? gradient_at(*current.residual) : nullptr,
                     .result_gradient = gradient_at(layer + 1),
                     .batch = batch});
    give_back(values_[layer + 1]);
    give_back(gradients[layer + 1]);
  }
  return gradients[0];
}

}  // namespace incompat::detail::accel

#include "accel/network.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "accel/blocks.hpp"
#include "accel/winograd.hpp"

namespace incompat::detail::network {
namespace {

/// Winograd's weights are four times as large. Gradients are few beside masks, so only small ones get a second copy.
constexpr Index kMostChannelPairsBack = 256 * 256;

/// With fewer channels, looking up the place of each tap costs more than the layer's sums. So repeats are followed
/// from the first value that has as many.
constexpr Index kLeastChannelsForRepeats = 16;

/// Says what the new pixels of a layer's result read, as Sources::locate does.
void locate_new_pixels(const Layer& layer, const LayerPlaces& places, Index first, Index count, Index* taps,
                       Index* residuals) {
  for (Index i = 0; i < count; ++i) {
    const Index pixel = places.result.has_repeats() ? places.result.new_pixels()[first + i] : first + i;
    const std::span own(taps + i * layer.window.taps(), layer.window.taps());
    layer.taps_of(pixel, own.data());
    for (Index& tap : own) tap = tap == kPadding ? kPadding : places.input.place_of(tap);
    residuals[i] = places.residual.place_of(pixel);
  }
}

}  // namespace

float* Network::Buffers::take(Index size) {
  // The smallest that fits; or else the largest, which grows.
  const auto misfit = [&](const Buffer& buffer) {
    return std::tuple(!buffer.is_free, buffer.floats.size() < size, std::abs(buffer.floats.size() - size));
  };
  auto best = std::ranges::min_element(buffers_, {}, misfit);
  if (best == buffers_.end() || !best->is_free) best = buffers_.emplace(buffers_.end());
  if (best->floats.size() < size) best->floats.resize(size);
  best->is_free = false;
  return best->floats.data();
}

void Network::Buffers::give_back(const float* buffer) {
  for (Buffer& one : buffers_) one.is_free = one.is_free || one.floats.data() == buffer;
}

void Network::Buffers::give_all_back() {
  for (Buffer& one : buffers_) one.is_free = true;
}

Network::Network(std::vector<Layer> layers)
    : layers_(std::move(layers)), last_readers_(last_readers(layers_)), weights_(layers_.size()) {}

const Extent& Network::extent_of(Index value) const { return value == 0 ? layers_[0].from : layers_[value - 1].to; }

void Network::start(Index batch) {
  batch_ = batch;
  buffers_.give_all_back();
  values_.assign(layers_.size() + 1, nullptr);
  places_.assign(layers_.size() + 1, PixelPlaces());
}

float* Network::take_for(Index value) { return buffers_.take(batch_ * extent_of(value).size() + kCacheLine); }

void Network::apply(Index layer, const Sources& sources, Index pixels, float* result) {
  Packed& packed = weights_[layer].forward;
  if (layers_[layer].kind == Layer::Kind::kConvolution && packed.depth == 0) packed = pack_forward(layers_[layer]);
  network::apply(layers_[layer], packed, sources, pixels, result);
}

Index Network::new_pixels_in(Index value) const {
  const PixelPlaces& places = places_[value];
  return places.has_repeats() ? std::ssize(places.new_pixels()) : batch_ * extent_of(value).pixels();
}

/// In each value that is still to be read. So far, equal windows have given equal bits.
void Network::find_repeats() {
  for (Index value = 0; value < std::ssize(values_); ++value) {
    if (values_[value] != nullptr) places_[value] = PixelPlaces::of_stored(values_[value], extent_of(value), batch_);
  }
}

void Network::run(Index layer, Sums sums) {
  const Layer& own = layers_[layer];
  const PixelPlaces in_order;
  const PixelPlaces& of_input = places_[own.input];
  const PixelPlaces& of_residual = own.residual ? places_[*own.residual] : in_order;
  places_[layer + 1] = PixelPlaces::of_result(own, of_input, of_residual);
  const LayerPlaces places{of_input, of_residual, places_[layer + 1]};

  const float* input = values_[own.input];
  const float* residual = own.residual ? values_[*own.residual] : nullptr;
  float* result = values_[layer + 1] = take_for(layer + 1);
  if (sums == Sums::kQuickest && suits_winograd(own)) {
    Floats& packed = weights_[layer].winograd;
    if (packed.size() == 0) packed = pack_winograd(own);
    convolve_by_winograd({own, packed.data(), input, residual, result, batch_, places});
    return;
  }
  Sources sources{input, residual};
  if (of_input.has_repeats() || of_residual.has_repeats())
    sources.locate = std::bind_front(locate_new_pixels, std::cref(own), places);
  apply(layer, sources, new_pixels_in(layer + 1), result);
}

/// The last value, with every pixel in its own place.
const float* Network::whole_result() {
  const PixelPlaces& places = places_.back();
  if (!places.has_repeats()) return values_.back();
  const Index channels = result().channels;
  float* whole = take_for(std::ssize(layers_));
#pragma omp parallel for
  for (Index pixel = 0; pixel < batch_ * result().pixels(); ++pixel)
    std::copy_n(values_.back() + places.place_of(pixel) * channels, channels, whole + pixel * channels);
  return whole;
}

const float* Network::forward(Index batch, const Fill& fill, Index skipped) {
  start(batch);
  for (Index value = 0; value <= skipped; ++value) {
    if (is_read_from(skipped, value)) fill(value, values_[value] = take_for(value));
  }
  bool has_looked = false;
  for (Index layer = skipped; layer < std::ssize(layers_); ++layer) {
    if (layers_[layer].from.channels >= kLeastChannelsForRepeats && !std::exchange(has_looked, true)) find_repeats();
    run(layer, Sums::kQuickest);
    for (Index value = 0; value <= layer; ++value) {
      if (values_[value] != nullptr && !is_read_from(layer + 1, value))
        buffers_.give_back(std::exchange(values_[value], nullptr));
    }
  }
  return whole_result();
}

void Network::run_back(Index layer, const Backward& pass) {
  const Layer& own = layers_[layer];
  Weights& weights = weights_[layer];
  if (own.clamps() || own.residual) back_through_clamp(own, pass);
  if (suits_winograd(own) && own.from.channels * own.to.channels <= kMostChannelPairsBack) {
    if (weights.reversed_winograd.size() == 0) {
      weights.reversed = reversed(own);
      weights.reversed_winograd = pack_winograd(weights.reversed);
      weights.reversed.weights = std::vector<float>();
    }
    const PixelPlaces in_order;
    convolve_by_winograd({.layer = weights.reversed,
                          .packed = weights.reversed_winograd.data(),
                          .input = pass.at_result,
                          .residual = pass.at_input,
                          .result = pass.at_input,
                          .batch = batch_,
                          .places = {in_order, in_order, in_order}});
    return;
  }
  if (own.kind == Layer::Kind::kConvolution && weights.backward.depth == 0) weights.backward = pack_backward(own);
  back_through_window(own, weights.backward, pass);
}

const float* Network::gradient(Index batch, const Fill& fill, const std::function<void(const float*, float*)>& rest) {
  start(batch);
  fill(0, values_[0] = take_for(0));
  // Direct sums keep exact zeros and ties, on which the way back through a ReLU or a maximum depends.
  const Index last = std::ssize(layers_);
  for (Index layer = 0; layer < last; ++layer) run(layer, Sums::kDirect);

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
    const Layer& own = layers_[layer];
    run_back(layer, {.input = values_[own.input],
                     .result = values_[layer + 1],
                     .at_input = gradient_at(own.input),
                     .at_residual = own.residual ? gradient_at(*own.residual) : nullptr,
                     .at_result = gradient_at(layer + 1),
                     .batch = batch});
    buffers_.give_back(values_[layer + 1]);
    buffers_.give_back(gradients[layer + 1]);
  }
  return gradients[0];
}

}  // namespace incompat::detail::network

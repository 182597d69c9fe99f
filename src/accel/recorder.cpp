#include "accel/recorder.hpp"

#include <algorithm>
#include <span>

namespace incompat::detail::accel {
namespace {

/// Handing one entry of the trunk's result to the runtime costs about as much as this many multiplications.
constexpr Index kMinWorkPerEntry = 100;

/// Returns the last value such that nothing after it reads an earlier one.
Index last_bottleneck(const std::vector<Layer>& layers, const std::vector<Index>& outside_reads) {
  Index earliest_read = outside_reads.empty() ? std::ssize(layers) : std::ranges::min(outside_reads);
  Index value = std::ssize(layers);
  for (; earliest_read < value; --value) {
    const Layer& dropped = layers[value - 1];
    earliest_read = std::min({earliest_read, dropped.input, dropped.residual.value_or(value)});
  }
  return value;
}

bool is_pointwise(const Layer& layer) { return layer.kind == Layer::Kind::kDepthwise && layer.window == Window{}; }

bool is_affine(const Layer& pointwise) {
  return std::ranges::any_of(pointwise.weights, [](float weight) { return weight != 1; }) ||
         std::ranges::any_of(pointwise.bias, [](float bias) { return bias != 0; });
}

/// Whether a layer can do a pointwise one's work too, given the order in which it does its own steps.
bool can_absorb(const Layer& layer, const Layer& pointwise) {
  const bool only_clamps = !is_affine(pointwise) && !pointwise.residual;
  if (layer.clamps()) return only_clamps && !pointwise.clamps();
  return only_clamps || (layer.kind != Layer::Kind::kMaximum && !layer.residual);
}

void absorb(Layer& layer, const Layer& pointwise) {
  if (is_affine(pointwise)) {
    const Index channels = layer.to.channels;
    const Index others = std::ssize(layer.weights) / channels;
    const auto scales = Eigen::ArrayXf::Map(pointwise.weights.data(), channels);
    if (layer.kind == Layer::Kind::kConvolution) {
      Eigen::ArrayXXf::Map(layer.weights.data(), others, channels).rowwise() *= scales.transpose();
    } else {
      Eigen::ArrayXXf::Map(layer.weights.data(), channels, others).colwise() *= scales;
    }
    for (Index c = 0; c < channels; ++c) layer.bias[c] = layer.bias[c] * scales[c] + pointwise.bias[c];
  }
  if (pointwise.residual) layer.residual = pointwise.residual;
  if (!pointwise.clamps()) return;
  layer.low = pointwise.low;
  layer.high = pointwise.high;
}

/// Fuses each normalisation, sum and activation into the layer before it, which saves a pass over the memory.
std::vector<Layer> fused(std::vector<Layer> layers) {
  std::vector<Index> readers(layers.size() + 1, 0);
  for (const Layer& layer : layers) {
    ++readers[layer.input];
    if (layer.residual) ++readers[*layer.residual];
  }
  std::vector<bool> has_moved(layers.size(), false);
  for (Layer& layer : layers) {
    if (!is_pointwise(layer)) continue;
    const auto can_join = [&](Index value) {
      return value > 0 && readers[value] == 1 && can_absorb(layers[value - 1], layer);
    };
    if (layer.residual && !is_affine(layer) && !can_join(layer.input)) std::swap(layer.input, *layer.residual);
    if (!can_join(layer.input)) continue;
    // The fused layer takes the later position, where its residual has been computed.
    has_moved[layer.input - 1] = true;
    Layer joined = std::move(layers[layer.input - 1]);
    absorb(joined, layer);
    layer = std::move(joined);
  }

  std::vector<Layer> kept;
  std::vector<Index> renumbered(layers.size() + 1, 0);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (has_moved[i]) continue;
    Layer& layer = kept.emplace_back(std::move(layers[i]));
    layer.input = renumbered[layer.input];
    if (layer.residual) layer.residual = renumbered[*layer.residual];
    renumbered[i + 1] = std::ssize(kept);
  }
  return kept;
}

bool is_worth_running(std::span<const Layer> layers) {
  Index convolutions = 0;
  Index work = 0;
  for (const Layer& layer : layers) {
    convolutions += layer.kind == Layer::Kind::kConvolution ? 1 : 0;
    work += std::ssize(layer.weights) * layer.to.pixels();
  }
  return convolutions >= 2 && work >= kMinWorkPerEntry * layers.back().to.size();
}

}  // namespace

std::optional<Index> Recorder::record(std::string_view name, const Operands& operands) {
  std::optional<Layer> layer = outside_reads_.empty() ? layer_for(name, operands, extents_) : std::nullopt;
  if (!layer && outside_reads_.empty() && scope_ == Scope::kDenseLayers) {
    layer = dense_layer_for(name, operands, extents_);
    if (layer && !first_dense_) first_dense_ = std::ssize(layers_);
  }
  if (!layer) {
    for (const auto& [argument, operand] : operands) {
      if (operand.value) note_outside_read(*operand.value);
    }
    return std::nullopt;
  }
  extents_.push_back(layer->to);
  layers_.push_back(std::move(*layer));
  return std::ssize(layers_);
}

void Recorder::note_outside_read(Index value) { outside_reads_.push_back(value); }

void Recorder::note_result(Index value) {
  is_whole_model_ = first_dense_ && outside_reads_.empty() && value == std::ssize(layers_);
}

std::optional<Trunk> Recorder::finish() && {
  if (first_dense_) note_outside_read(layers_[*first_dense_].input);
  const Index operators = last_bottleneck(layers_, outside_reads_);
  if (!is_worth_running(std::span(layers_).first(operators))) return std::nullopt;
  if (!is_whole_model_) layers_.resize(operators);
  return Trunk{fused(std::move(layers_)), operators, is_whole_model_};
}

}  // namespace incompat::detail::accel

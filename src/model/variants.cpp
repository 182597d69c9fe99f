#include "model/variants.hpp"

#include "io/npy.hpp"
#include "sampling/random.hpp"
#include "support/calling_thread.hpp"

namespace incompat::detail {
namespace {

std::string layer_of(const std::string& tensor) {
  const std::size_t dot = tensor.rfind('.');
  return dot == std::string::npos ? "" : tensor.substr(0, dot);
}

bool is_bias(const WeightTensor& tensor) { return tensor.name.ends_with("bias"); }

/// Returns the layer's first matrix or kernel, or null for a normalisation, which has only vectors.
const WeightTensor* kernel_of(const WeightedLayer& layer) {
  const auto found = std::ranges::find_if(layer.tensors, [](const WeightTensor& one) { return one.shape.size() > 1; });
  return found == layer.tensors.end() ? nullptr : &*found;
}

Vector drawn(const WeightedLayer& layer, const WeightTensor& tensor, const Randomisation& how) {
  const Index size = count_of(tensor.shape);
  Vector uniform = Random(hash_bytes(tensor.name, how.seed), 0).uniforms(size);
  if (how.on_unit_interval) return uniform;
  const WeightTensor* kernel = tensor.shape.size() > 1 ? &tensor : kernel_of(layer);
  if (kernel == nullptr) return Vector::Constant(size, is_bias(tensor) ? 0 : 1);
  const Index fan_in = count_of(kernel->shape) / kernel->shape[0];
  return (2 * uniform.array() - 1) / std::sqrt(static_cast<double>(fan_in));
}

}  // namespace

const std::vector<WeightedLayer>& ModelVariants::layers() {
  if (is_worker_thread()) return *on_calling_thread([&] { return &layers(); });
  if (layers_) return *layers_;
  std::vector<WeightedLayer> found;
  for (WeightTensor& tensor : model_->weights()) {
    if (count_of(tensor.shape) == 0) continue;
    if (found.empty() || found.back().name != layer_of(tensor.name)) found.push_back({layer_of(tensor.name), {}});
    found.back().tensors.push_back(std::move(tensor));
  }
  return layers_.emplace(std::move(found));
}

Model& ModelVariants::randomised(const Randomisation& how, Index layers) {
  if (is_worker_thread()) return *on_calling_thread([&] { return &randomised(how, layers); });
  auto& made = randomised_[fmt::format("{} {} {}", how.from_output, how.on_unit_interval, how.seed)];
  if (made.contains(layers)) return *made.at(layers);

  // Each copy is made from the one with the next fewer layers drawn, so that the copies together hold each layer's
  // weights once.
  const auto next = made.lower_bound(layers);
  const Index done = next == made.begin() ? 0 : std::prev(next)->first;
  const std::vector<WeightedLayer>& all = this->layers();
  std::map<std::string, Vector> replaced;
  for (Index i = done; i < layers; ++i) {
    const WeightedLayer& layer = all.at(how.from_output ? all.size() - 1 - i : i);
    for (const WeightTensor& tensor : layer.tensors) replaced[tensor.name] = drawn(layer, tensor, how);
  }
  std::shared_ptr<Model> copy = (done == 0 ? *model_ : *made.at(done)).with_weights(replaced);
  return *(made[layers] = std::move(copy));
}

Model* ModelVariants::undoing_shift(double shift) {
  if (is_worker_thread()) return on_calling_thread([&] { return undoing_shift(shift); });
  if (shifted_.contains(shift)) return shifted_.at(shift).get();
  if (layers().empty()) return nullptr;
  const WeightedLayer& first = layers().front();
  const WeightTensor* kernel = kernel_of(first);
  const auto bias = std::ranges::find_if(first.tensors, is_bias);
  if (kernel == nullptr || bias == first.tensors.end() || bias->shape != Shape{kernel->shape[0]}) return nullptr;

  const Vector weights = model_->values_of_weights(kernel->name);
  const Index units = kernel->shape[0];
  const Vector sums = weights.reshaped(weights.size() / units, units).colwise().sum();
  std::shared_ptr<Model> copy =
      model_->with_weights({{bias->name, model_->values_of_weights(bias->name) - shift * sums}});
  return (shifted_[shift] = std::move(copy)).get();
}

}  // namespace incompat::detail

#include <ATen/DeviceAccelerator.h>
#include <c10/core/Event.h>
#include <torch/autograd.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <deque>
#include <map>

#include "accel/accelerate.hpp"
#include "io/npy.hpp"
#include "model/batches.hpp"
#include "model/outputs.hpp"
#include "runtimes/torch/graphs.hpp"
#include "runtimes/torch/model.hpp"
#include "runtimes/torch/settings.hpp"
#include "runtimes/torch/tensors.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Returns the names of the last few of autograd's nodes, the last first.
std::vector<std::string> last_operations(const at::Tensor& scores) {
  constexpr std::size_t kEnough = 8;
  std::vector<std::string> names;
  for (auto node = scores.grad_fn(); node && names.size() < kEnough;
       node = node->num_outputs() > 0 ? node->next_edge(0).function : nullptr) {
    names.push_back(node->name());
  }
  return names;
}

/// Whether autograd's graph leads from the scores back to the node.
bool depends_on(const at::Tensor& scores, const torch::autograd::Node* source) {
  std::set<const torch::autograd::Node*> seen{nullptr};
  std::vector<const torch::autograd::Node*> open{scores.grad_fn().get()};
  while (!open.empty()) {
    const torch::autograd::Node* node = open.back();
    open.pop_back();
    if (!seen.insert(node).second) continue;
    for (const torch::autograd::Edge& edge : node->next_edges()) open.push_back(edge.function.get());
  }
  return source != nullptr && seen.contains(source);
}

/// Turns whatever the model throws into a refusal.
template <class Call>
auto guarded(const Shape& shape, const Call& call) {
  try {
    return call();
  } catch (const InvalidInput&) {
    throw;
  } catch (const std::exception& error) {
    if (is_out_of_memory(error.what())) throw;
    refuse(Fault::kModel, "the model failed on an input of shape {}: {}", shape_text(shape), cause_of(error));
  }
}

Vector flattened(const at::Tensor& tensor) { return download(tensor.detach().reshape({1, -1})).transpose(); }

Outputs outputs_of(const at::Tensor& scores) { return {download(scores), scores.sizes().slice(1).vec()}; }

/// Outputs on their way to the host. A GPU's are collected two batches late, so that it never waits for us.
class OutputQueue {
 public:
  explicit OutputQueue(const OutputSink& sink) : sink_(&sink) {}

  void push(const at::Tensor& scores) {
    if (!scores.is_cuda()) {
      (*sink_)(outputs_of(scores));
      return;
    }
    const at::Tensor host = at::empty(scores.sizes(), scores.options().device(at::kCPU).pinned_memory(true));
    host.copy_(scores, /*non_blocking=*/true);
    pending_.emplace_back(host, c10::Event(scores.device().type()));
    pending_.back().second.record(at::accelerator::getCurrentStream(scores.device().index()));
    drain(2);
  }

  void drain(std::size_t left) {
    for (; pending_.size() > left; pending_.pop_front()) {
      pending_.front().second.synchronize();
      (*sink_)(outputs_of(pending_.front().first));
    }
  }

 private:
  const OutputSink* sink_;
  std::deque<std::pair<at::Tensor, c10::Event>> pending_;
};

class TorchModel final : public accel::Rewritable {
 public:
  TorchModel(const torch::jit::Module& module, ModelInfo info, Placement placement, std::string result)
      : Rewritable(std::move(info)), plain_{module, placement}, result_(std::move(result)) {
    // LibTorch keeps the first inlined graph that it makes, and with the optimiser off it inlines only one level.
    const torch::jit::GraphOptimizerEnabledGuard inlining(true);
    torch::jit::toGraphFunction(module.get_method("forward").function()).optimized_graph();
    for (const at::Tensor& tensor : module.parameters()) weight_count_ += tensor.numel();
  }

  Outputs forward(const Shape& shape, const Rows& inputs) override {
    const auto settings = settings_for(Use::kForward, shape);
    Variant& variant = for_forward(shape);
    if (variant.placement.type == at::kLong) require_whole_numbers(inputs);
    const c10::InferenceMode inference;
    return guarded(
        shape, [&] { return outputs_of(run(variant, variant.placement.upload(inputs.data(), inputs.rows(), shape))); });
  }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    return with_gradients(shape, [&] {
      const at::Tensor batch = plain_.placement.upload(inputs.data(), inputs.rows(), shape).requires_grad_();
      return download(differentiate(run(plain_, batch.clone()), batch, weights));
    });
  }

  LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                               const std::string& layer) override {
    return with_gradients(shape, [&] {
      const at::Tensor batch = plain_.placement.upload(input.data(), 1, shape).requires_grad_();
      auto tap = taps_.find({shape, layer});
      if (tap == taps_.end())
        tap = taps_.emplace(std::pair(shape, layer), tap_layer(plain_.module, batch, layer)).first;
      const c10::IValue both = tap->second.run(batch.clone());
      const at::Tensor values = both.toTupleRef().elements()[1].toTensor();
      const at::Tensor gradient =
          differentiate(scores_in(both.toTupleRef().elements()[0], 1, false, result_), values, weights);
      return tap->second.layer.with(flattened(values), flattened(gradient));
    });
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) override {
    if (for_forward(*masked.shape).placement.is_float_on_cpu()) return run_masks<HostExpander>(masked, kept, sink);
    run_masks<MaskExpander>(masked, kept, sink);
  }

  void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink) override {
    run_masks<MaskExpander>(masked, kept, sink);
  }

  std::vector<WeightTensor> weights() override {
    if (!weights_) weights_ = weights_in_running_order(plain_.module);
    return *weights_;
  }

  Vector values_of_weights(const std::string& wanted) override {
    for (const auto& [name, tensor] : plain_.module.named_parameters()) {
      if (name == wanted) return flattened(tensor);
    }
    refuse("the model has no weights '{}'.", wanted);
  }

  std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced) override {
    auto copy = with_module(with_parameters(plain_.module, replaced), plain_.placement);
    copy->is_copy_ = true;
    copy->weights_ = weights_;
    return copy;
  }

  Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer) override {
    const auto settings = settings_for(Use::kForward, shape);
    const c10::InferenceMode inference;
    return guarded(shape, [&]() -> Rows {
      const at::Tensor batch = plain_.placement.upload(inputs.data(), inputs.rows(), shape);
      const c10::IValue all = tap_modules(plain_.module, layer)(batch);
      std::vector<at::Tensor> parts{at::zeros({inputs.rows(), 0}, batch.options())};
      for (const c10::IValue& result : all.toTupleRef().elements()) {
        const at::Tensor& tensor = result.toTensor();
        if (tensor.dim() > 1 && tensor.size(0) == inputs.rows()) parts.push_back(tensor.flatten(1));
      }
      return parts.size() == 1 ? Rows::Zero(inputs.rows(), 0) : download(at::cat(parts, 1));
    });
  }

  std::optional<accel::TrunkAndHead> split(const Shape& shape) override {
    if (shape.size() != 3 || !plain_.placement.is_float_on_cpu() || info().precision != "fp32") return std::nullopt;
    try {
      torch::jit::Module frozen = frozen_copy(plain_.module);
      std::optional<std::vector<accel::Layer>> trunk = take_trunk_from(frozen, shape);
      if (trunk) return accel::TrunkAndHead{std::move(*trunk), with_module(frozen, plain_.placement)};
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): not every module can be frozen
    }
    return std::nullopt;
  }

  std::shared_ptr<Model> rearranged(const Shape& /*shape*/) override {
    if (is_copy_ || plain_.placement.type == at::kLong || info().precision == "bf16") return nullptr;
    try {
      const Placement placement{plain_.placement.device, plain_.placement.type, /*channels_last=*/true};
      return with_module(rearranged_copy(plain_.module, placement.type), placement);
    } catch (const std::exception&) {
      return nullptr;
    }
  }

 private:
  enum class Use : std::uint8_t { kForward, kGradient };

  struct Variant {
    torch::jit::Module module;
    Placement placement;
  };

  at::Tensor run(Variant& variant, const at::Tensor& batch, std::vector<Notice>* notices = nullptr) const {
    return scores_in(variant.module.forward({batch}), batch.size(0), info().output == OutputKind::kDetections, result_,
                     notices);
  }

  [[nodiscard]] std::shared_ptr<TorchModel> with_module(const torch::jit::Module& module, Placement placement) const {
    auto model = std::make_shared<TorchModel>(module, info(), placement, result_);
    model->is_examined_ = is_examined_;
    model->weight_count_ = weight_count_;  // a frozen module has no parameters
    model->avoids_cudnn_ = avoids_cudnn_;
    return model;
  }

  [[nodiscard]] std::unique_ptr<CallSettings> settings_for(Use use, const Shape& shape) const {
    auto settings = std::make_unique<CallSettings>();
    if (plain_.placement.device.is_cpu() && runs_on_one_thread(weight_count_, count_of(shape)))
      settings->use_one_thread();
    if (plain_.placement.device.is_cuda()) settings->allow_tf32(info().precision == "tf32");
    if (use == Use::kGradient && avoids_cudnn_) settings->avoid_cudnn();
    return settings;
  }

  /// cuDNN's recurrent layers have no backward pass in evaluation mode, so a failure is tried once more without it.
  template <class Call>
  std::invoke_result_t<Call> with_gradients(const Shape& shape, const Call& call) {
    const auto attempt = [&] {
      const auto settings = settings_for(Use::kGradient, shape);
      const at::AutoGradMode recording(true);
      return guarded(shape, call);
    };
    try {
      return attempt();
    } catch (const InvalidInput& error) {
      if (error.fault() != Fault::kModel || std::exchange(avoids_cudnn_, true)) throw;
    }
    return attempt();
  }

  /// The first pass that works shows what the model takes and returns, and whether a gradient reaches its input.
  void examine(const Shape& shape, const Vector& example) {
    const at::AutoGradMode recording(true);
    ModelInfo& found = mutable_info();
    std::vector<Notice> notices;
    const at::Tensor input = plain_.placement.upload(example.data(), 1, shape).requires_grad_().clone();
    // The node is copied now, since an in-place operator of the model would replace it.
    const auto source = input.grad_fn();  // NOLINT(performance-unnecessary-copy-initialization)
    at::Tensor scores;
    try {
      scores = run(plain_, input, &notices);
    } catch (const InvalidInput&) {
      throw;  // the model took floats, and its results are what is refused
    } catch (const std::exception&) {
      scores = run(plain_, at::zeros_like(input, at::kLong), &notices);
      plain_.placement.type = at::kLong;
    }
    is_examined_ = true;
    found.notices.insert(found.notices.end(), notices.begin(), notices.end());
    if (found.output == OutputKind::kUnknown) {
      found.output = output_kind_named(kind_made_by(last_operations(scores))).value_or(OutputKind::kUnknown);
    }
    found.takes_codes = !depends_on(scores, source.get());
    found.has_gradients = !found.takes_codes;
    found.has_layers = plain_.placement.type != at::kLong;
  }

  static at::Tensor differentiate(const at::Tensor& scores, const at::Tensor& source, const OutputWeights& weights) {
    require(scores.requires_grad(), "its output has no gradient. Use black-box methods and :reference=occlusion.");
    const Rows factors = weights(download(scores));
    const Placement like{scores.device(), scores.scalar_type()};
    const at::Tensor seed = like.upload(factors.data(), scores.size(0), scores.sizes().slice(1).vec());
    return torch::autograd::grad({scores}, {source}, {seed})[0];
  }

  template <class Expander, class Masks>
  void run_masks(const MaskedInput& masked, const Masks& kept, const OutputSink& sink) {
    const auto settings = settings_for(Use::kForward, *masked.shape);
    Variant& variant = for_forward(*masked.shape);
    require(variant.placement.type != at::kLong,
            "the model takes whole numbers, and the input holds others. Save it as integers.");
    const c10::InferenceMode inference;
    const Expander expand(masked, variant.placement);
    OutputQueue queue(sink);
    const auto run_some = [&](Index first, Index count) {
      return guarded(*masked.shape, [&] { return run(variant, expand(kept, first, count)); });
    };
    const Index usual = std::min(masked.batch, largest_batch_);
    Index batch = usual;
    in_batches(kept.rows(), batch, run_some, [&](Index /*first*/, const at::Tensor& scores) { queue.push(scores); });
    if (batch < usual) largest_batch_ = batch;
    queue.drain(0);
  }

  /// Returns a frozen copy in bf16, if that gives roughly the model's outputs.
  [[nodiscard]] std::optional<Variant> in_bf16(const Shape& shape, const Vector& example,
                                               const at::Tensor& expected) const try {
    constexpr double kTolerance = 0.2;
    Variant variant{rearranged_copy(plain_.module, at::kBFloat16), {plain_.placement.device, at::kBFloat16, true}};
    const at::Tensor found = run(variant, variant.placement.upload(example.data(), 1, shape)).to(at::kDouble);
    const bool agrees = found.sizes() == expected.sizes() &&
                        (found - expected).norm().item<double>() <= kTolerance * expected.norm().item<double>();
    return agrees ? std::optional(variant) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }

  Variant& for_forward(const Shape& shape) {
    if (bf16_) return *bf16_;
    const bool wants_bf16 = info().precision == "bf16" && !is_copy_;
    if (is_examined_ && !wants_bf16) return plain_;
    const at::NoGradGuard without_gradients;
    const Index size = c10::multiply_integers(shape);
    const Vector example = Vector::LinSpaced(size, 1, static_cast<double>(size)).array().square().sin().abs();
    at::Tensor expected;
    try {
      if (!is_examined_) examine(shape, example);
      if (!wants_bf16 || plain_.placement.type == at::kLong) return plain_;
      expected = run(plain_, plain_.placement.upload(example.data(), 1, shape)).to(at::kDouble);
    } catch (const std::exception&) {
      return plain_;  // the real call reports the failure, if its input fails too
    }
    bf16_ = in_bf16(shape, example, expected);
    if (!bf16_) refuse("this model does not run in bf16. Use [[precision=fp32]].");
    return *bf16_;
  }

  Variant plain_;
  std::optional<Variant> bf16_;
  std::optional<std::vector<WeightTensor>> weights_;
  std::string result_;
  bool is_examined_ = false;
  bool is_copy_ = false;  ///< copies with other weights are many, so they are not frozen and share the rest
  bool avoids_cudnn_ = false;
  Index weight_count_ = 0;
  std::map<std::pair<Shape, std::string>, TappedLayer> taps_;
  Index largest_batch_ = std::numeric_limits<Index>::max();
};

}  // namespace

std::string cause_of(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  const std::string_view text = trim(own != nullptr ? own->what_without_backtrace() : error.what());
  // The interpreter puts its traceback first.
  return printable(text.find("Traceback") == std::string_view::npos ? text.substr(0, text.find('\n'))
                                                                    : text.substr(text.rfind('\n') + 1));
}

std::unique_ptr<Model> model_of(const torch::jit::Module& module, ModelInfo info, Placement placement,
                                const std::string& result) {
  return accel::accelerate(std::make_shared<TorchModel>(module, std::move(info), placement, result));
}

}  // namespace incompat::detail

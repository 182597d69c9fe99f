// The operators for winograd.hpp, and the passes that put them into a graph.
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/runtime/custom_operator.h>

#include "runtimes/torch/graphs.hpp"
#include "runtimes/torch/winograd.hpp"

namespace incompat::detail {
namespace {

using torch::jit::constant_as;
using torch::jit::Node;
using torch::jit::Value;
namespace aten = torch::jit::aten;

at::Tensor convolve(const at::Tensor& input, const at::Tensor& packed, const at::Tensor& bias,
                    const std::optional<at::Tensor>& residual, bool relu) {
  constexpr auto kLast = at::MemoryFormat::ChannelsLast;
  TORCH_CHECK(
      input.dim() == 4 && input.scalar_type() == at::kFloat && 36 * input.size(1) * bias.numel() == packed.numel(),
      "the input does not fit the convolution");
  const at::Tensor source = input.contiguous(kLast);
  at::Tensor output = at::empty({input.size(0), bias.numel(), input.size(2), input.size(3)}, input.options(), kLast);
  const at::Tensor added = residual ? residual->to(at::kFloat).expand_as(output).contiguous(kLast) : at::Tensor();
  if (output.numel() == 0) return output;
  winograd::convolve({source.const_data_ptr<float>(), packed.const_data_ptr<float>(), bias.const_data_ptr<float>(),
                      residual ? added.const_data_ptr<float>() : nullptr, output.mutable_data_ptr<float>(),
                      input.size(0), input.size(2), input.size(3), input.size(1), bias.numel(), relu});
  return output;
}

/// LibTorch's own convolution, with ours for the way back. The forward values stay as they were, so no ReLU ends up on
/// the other side of 0.
struct ConvolveBack : torch::autograd::Function<ConvolveBack> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& input,
                            const at::Tensor& weights, const at::Tensor& bias, const at::Tensor& packed) {
    context->saved_data = {{"packed", packed}, {"inputs", weights.size(1)}};
    return at::conv2d(input, weights, bias, 1, 1);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    const at::Tensor no_bias = at::zeros({context->saved_data["inputs"].toInt()});
    return {convolve(gradients[0], context->saved_data["packed"].toTensor(), no_bias, std::nullopt, false), {}, {}, {}};
  }
};

void register_operators() {
  static const torch::jit::RegisterOperators back({torch::jit::Operator(
      "incompat::convolve_back(Tensor input, Tensor weights, Tensor bias, Tensor packed) -> Tensor",
      [](torch::jit::Stack& stack) {
        const auto given = torch::jit::last(stack, 4);
        at::Tensor output =
            ConvolveBack::apply(given[0].toTensor(), given[1].toTensor(), given[2].toTensor(), given[3].toTensor());
        torch::jit::drop(stack, 4);
        torch::jit::push(stack, std::move(output));
      },
      c10::AliasAnalysisKind::FROM_SCHEMA)});
  static const torch::jit::RegisterOperators forth({torch::jit::Operator(
      "incompat::convolve(Tensor input, Tensor packed, Tensor bias, Tensor? residual, bool relu) -> Tensor",
      [](torch::jit::Stack& stack) {
        const auto given = torch::jit::last(stack, 5);
        at::Tensor output = convolve(given[0].toTensor(), given[1].toTensor(), given[2].toTensor(),
                                     given[3].toOptional<at::Tensor>(), given[4].toBool());
        torch::jit::drop(stack, 5);
        torch::jit::push(stack, std::move(output));
      },
      c10::AliasAnalysisKind::FROM_SCHEMA)});
}

bool is_all_ones(Value* value) {
  const auto list = torch::jit::toIValue(value);
  return list && list->isIntList() && std::ranges::all_of(list->toIntVector(), [](auto item) { return item == 1; });
}

/// The weights of a convolution that the kernel can take over.
std::optional<at::Tensor> suitable_weights(Node* node) {
  const bool general = node->kind() == aten::_convolution;
  if (!general && node->kind() != aten::conv2d) return std::nullopt;
  const auto weights = constant_as<at::Tensor>(node->input(1));
  const bool plain = is_all_ones(node->input(3)) && is_all_ones(node->input(4)) && is_all_ones(node->input(5)) &&
                     constant_as<std::int64_t>(node->input(general ? 8 : 6)) == 1 &&
                     (!general || constant_as<bool>(node->input(6)) == false) && torch::jit::toIValue(node->input(2));
  if (!plain || !weights || weights->dim() != 4 || weights->scalar_type() != at::kFloat) return std::nullopt;
  const bool fits = weights->size(2) == 3 && weights->size(3) == 3 && weights->size(0) % winograd::kChannelStep == 0 &&
                    weights->size(1) % winograd::kChannelStep == 0;
  return fits ? weights : std::nullopt;
}

/// The only node that uses another's result, if it is of one of these kinds and in the same block.
Node* sole_user(Node* node, c10::Symbol kind, c10::Symbol in_place) {
  const auto& uses = node->output()->uses();
  if (uses.size() != 1) return nullptr;
  Node* user = uses[0].user;
  // An in-place operator that writes to its other operand must stay.
  const bool matches = user->kind() == kind || (user->kind() == in_place && uses[0].offset == 0);
  return matches && user->owningBlock() == node->owningBlock() ? user : nullptr;
}

at::Tensor packed_from(const at::Tensor& weights) {
  return at::tensor(winograd::pack(weights.contiguous().const_data_ptr<float>(), weights.size(0), weights.size(1)));
}

at::Tensor bias_of(Node* convolution, const at::Tensor& weights) {
  const c10::IValue bias = torch::jit::toIValue(convolution->input(2)).value_or(c10::IValue());
  return bias.isTensor() ? bias.toTensor().contiguous() : at::zeros({weights.size(0)});
}

void replace_backward(Node* convolution, const at::Tensor& weights) {
  torch::jit::Graph& graph = *convolution->owningGraph();
  const torch::jit::WithInsertPoint here(convolution);
  convolution->output()->replaceAllUsesWith(
      graph.insert(c10::Symbol::fromQualString("incompat::convolve_back"),
                   {convolution->input(0), convolution->input(1), graph.insertConstant(bias_of(convolution, weights)),
                    graph.insertConstant(packed_from(weights.transpose(0, 1).flip({2, 3})))}));
  convolution->destroy();
}

void replace_forward(Node* convolution, const at::Tensor& weights) {
  Node* last = convolution;
  Node* place = convolution;
  Value* residual = nullptr;
  if (Node* sum = sole_user(last, aten::add, aten::add_);
      sum != nullptr && sum->inputs().size() == 3 && constant_as<std::int64_t>(sum->input(2)) == 1) {
    Value* other = sum->input(sum->input(0) == last->output() ? 1 : 0);
    if (other->type()->cast<c10::TensorType>()) {
      residual = other;
      last = place = sum;
    }
  }
  Node* relu = sole_user(last, aten::relu, aten::relu_);
  if (relu != nullptr) last = relu;

  torch::jit::Graph& graph = *convolution->owningGraph();
  const torch::jit::WithInsertPoint here(place);
  last->output()->replaceAllUsesWith(graph.insert(
      c10::Symbol::fromQualString("incompat::convolve"),
      {convolution->input(0), graph.insertConstant(packed_from(weights)),
       graph.insertConstant(bias_of(convolution, weights)),
       residual != nullptr ? residual : graph.insertConstant(c10::IValue()), graph.insertConstant(relu != nullptr)}));
  if (relu != nullptr) relu->destroy();
  if (residual != nullptr) place->destroy();
  convolution->destroy();
}

}  // namespace

void use_winograd(torch::jit::Module& frozen, bool for_gradients) {
  register_operators();
  const auto graph = frozen.get_method("forward").graph();
  std::vector<std::pair<Node*, at::Tensor>> found;
  for_each_node(graph->block(), [&](Node* node) {
    if (const auto weights = suitable_weights(node)) found.emplace_back(node, *weights);
  });
  for (const auto& [node, weights] : found) (for_gradients ? replace_backward : replace_forward)(node, weights);
  torch::jit::EliminateDeadCode(graph);
}

}  // namespace incompat::detail

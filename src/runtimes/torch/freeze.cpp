#include <torch/csrc/jit/runtime/graph_executor.h>

#include "runtimes/torch/graphs.hpp"

namespace incompat::detail {

using torch::jit::Node;

void put_in_evaluation_mode(torch::jit::Module& module) {
  module.eval();
  for (const at::Tensor& parameter : module.parameters()) parameter.set_requires_grad(false);
  for (const auto& part : module.modules()) {
    for (const auto& method : part.get_methods()) {
      const auto graph = method.graph();
      for_each_node(graph->block(), [&](Node* node) {
        constexpr int kRunningMean = 3;
        constexpr int kTraining = 5;
        if (node->kind() != torch::jit::aten::batch_norm ||
            !node->input(kRunningMean)->type()->cast<c10::TensorType>() ||
            torch::jit::constant_as<bool>(node->input(kTraining)) != true) {
          return;
        }
        const torch::jit::WithInsertPoint here(node);
        node->replaceInput(kTraining, graph->insertConstant(false));
      });
    }
  }
}

torch::jit::Module frozen_copy(const torch::jit::Module& module, at::ScalarType type) {
  // With the optimiser off, LibTorch inlines only one level of submodules.
  const torch::jit::GraphOptimizerEnabledGuard inlining(true);
  torch::jit::Module frozen = torch::jit::freeze(module);
  const auto graph = frozen.get_method("forward").graph();
  std::vector<Node*> views;
  for_each_node(graph->block(), [&](Node* node) {
    if (node->kind() == torch::jit::aten::view && node->input(1)->type()->cast<c10::ListType>()) views.push_back(node);
    if (node->kind() != torch::jit::prim::Constant || !node->output()->type()->cast<c10::TensorType>()) return;
    at::Tensor constant = node->t(torch::jit::attr::value);
    if (!constant.is_floating_point() || constant.dim() == 0) return;
    if (type == at::kBFloat16) constant = constant.to(type);
    if (constant.dim() == 4) constant = constant.contiguous(at::MemoryFormat::ChannelsLast);
    node->t_(torch::jit::attr::value, constant);
    node->output()->setType(c10::TensorType::get());
  });
  // A view that flattens a feature map fails once that is stored channels last.
  for (Node* view : views) {
    view->replaceWithNewSymbol(torch::jit::aten::reshape);
    view->destroy();
  }
  return frozen;
}

}  // namespace incompat::detail

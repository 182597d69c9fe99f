#include <torch/csrc/jit/runtime/graph_executor.h>

#include "runtimes/torch/graphs.hpp"

namespace incompat::detail {

using torch::jit::Node;

torch::jit::Module frozen_copy(const torch::jit::Module& module) {
  // With the optimiser off, LibTorch inlines only one level of submodules.
  const torch::jit::GraphOptimizerEnabledGuard inlining(true);
  return torch::jit::freeze(module);
}

torch::jit::Module rearranged_copy(const torch::jit::Module& module, at::ScalarType type) {
  torch::jit::Module frozen = frozen_copy(module);
  if (type == at::kBFloat16) replace_type(frozen, at::kFloat, type);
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

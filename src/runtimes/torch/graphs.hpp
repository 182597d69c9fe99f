#pragma once

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/script.h>

#include "model/layers.hpp"

/// Rewriting a module's forward graph.
namespace incompat::detail {

/// Calls visit(node) for every node, those in branches and loops included.
template <class Visit>
void for_each_node(torch::jit::Block* block, const Visit& visit) {
  for (torch::jit::Node* node : block->nodes()) {
    for (torch::jit::Block* inner : node->blocks()) for_each_node(inner, visit);
    visit(node);
  }
}

/// Evaluation mode, also for batch normalisation that was traced while it trained.
void put_in_evaluation_mode(torch::jit::Module& module);

/// A frozen copy in the given type, with normalisation folded into the convolutions and weights stored channels last.
[[nodiscard]] torch::jit::Module frozen_copy(const torch::jit::Module& module, at::ScalarType type);

/// In a frozen float module on the CPU, replaces 3 × 3 convolutions and the sums and ReLUs after them by one operator
/// that needs a quarter of the multiplications. For gradients, only the backward convolutions are replaced.
void use_winograd(torch::jit::Module& frozen, bool for_gradients);

/// The forward graph with a spatial layer's values as a second output.
struct TappedGraph {
  ChosenLayer layer;
  std::shared_ptr<torch::jit::GraphFunction> function;  ///< of the module and a batch
};

/// `layer` names a module, or is empty for the usual one.
[[nodiscard]] TappedGraph tap_layer(const torch::jit::Module& module, const at::Tensor& example,
                                    const std::string& layer);

/// A function of the module and a batch, which gives the last result of the named module, or of each one.
[[nodiscard]] std::shared_ptr<torch::jit::GraphFunction> tap_modules(const torch::jit::Module& module,
                                                                     const std::string& layer);

/// A copy with other values in the named parameters. It shares the rest with the original.
[[nodiscard]] torch::jit::Module with_parameters(const torch::jit::Module& module,
                                                 const std::map<std::string, Vector>& replaced,
                                                 const std::string& path = "");

}  // namespace incompat::detail

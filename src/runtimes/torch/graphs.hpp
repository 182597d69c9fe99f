#pragma once

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/script.h>

#include "accel/accelerate.hpp"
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

/// Sets evaluation mode, also in batch normalisation that was traced while it trained. Returns whether there was any.
bool put_in_evaluation_mode(torch::jit::Module& module);

/// A trace names the device and the type of the tensors that the model makes for itself. These change them.
void move_constants(torch::jit::Module& module, at::Device device);
void replace_type(torch::jit::Module& module, at::ScalarType from, at::ScalarType to);

/// Returns a copy whose weights are constants of one graph, with normalisation folded into the convolutions.
[[nodiscard]] torch::jit::Module frozen_copy(const torch::jit::Module& module);

/// Returns a frozen copy whose weights have the given type, and are stored channels last.
[[nodiscard]] torch::jit::Module rearranged_copy(const torch::jit::Module& module, at::ScalarType type);

/// Cuts the trunk out of a frozen float module for images of this shape, and leaves the module with only its head.
[[nodiscard]] std::optional<std::vector<accel::Layer>> take_trunk_from(torch::jit::Module& frozen, const Shape& shape);

/// The forward graph with a spatial layer's values as a second output.
struct TappedGraph {
  ChosenLayer layer;
  std::shared_ptr<torch::jit::GraphFunction> function;  ///< takes the module and a batch
};

/// `layer` names a module, or is empty for the last spatial layer.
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

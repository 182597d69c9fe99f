#include <torch/csrc/jit/passes/inliner.h>

#include <set>

#include "runtimes/torch/graphs.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

using torch::jit::Graph;
using torch::jit::Node;
using torch::jit::Value;

std::shared_ptr<Graph> inlined_forward(const torch::jit::Module& module) {
  auto graph = module.get_method("forward").graph()->copy();
  torch::jit::Inline(*graph);
  return graph;
}

/// In the order in which they are computed, and without the weights.
std::vector<Value*> computed_tensors(Graph& graph) {
  std::vector<Value*> values;
  for (Node* node : graph.nodes()) {
    if (node->kind() == torch::jit::prim::GetAttr || node->kind() == torch::jit::prim::Constant) continue;
    for (Value* value : node->outputs()) {
      if (value->type()->cast<c10::TensorType>()) values.push_back(value);
    }
  }
  return values;
}

std::shared_ptr<torch::jit::GraphFunction> returning(const std::shared_ptr<Graph>& graph,
                                                     const std::vector<Value*>& values) {
  Value* tuple = graph->appendNode(graph->createTuple(values))->output();
  graph->eraseOutput(0);
  graph->registerOutput(tuple);
  return std::make_shared<torch::jit::GraphFunction>("tapped", graph, nullptr);
}

/// The dotted path of the module that computed a value.
std::string path_of(const Value* value) {
  std::vector<std::string> parts;
  if (const auto stack = value->node()->callstack()) {
    for (const auto& frame : (*stack)->vec()) {
      const auto& instance = std::get<2>(frame);
      if (instance && instance->instance_name() != "SELF") parts.push_back(instance->instance_name());
    }
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

bool sets_spatial_size(const Node* node) {
  const std::string_view kind = node->kind().toUnqualString();
  return kind.find("conv") != std::string_view::npos || kind.find("pool") != std::string_view::npos ||
         kind.starts_with("upsample") || !node->blocks().empty();
}

/// Positions of the values that are feature maps. Attention also has four axes, so a map must have the height and
/// width of something that a convolution or a pooling made.
std::vector<std::size_t> feature_maps(const std::vector<Value*>& values, c10::ArrayRef<c10::IValue> results) {
  std::set<std::pair<Index, Index>> sizes;
  std::vector<std::size_t> maps;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const at::Tensor& tensor = results[i].toTensor();
    if (!tensor.defined() || tensor.dim() != 4 || !tensor.requires_grad()) continue;
    const std::pair size{tensor.size(2), tensor.size(3)};
    if (sets_spatial_size(values[i]->node())) sizes.insert(size);
    if (size.first * size.second > 1 && sizes.contains(size)) maps.push_back(i);
  }
  return maps;
}

}  // namespace

TappedGraph tap_layer(const torch::jit::Module& module, const at::Tensor& example, const std::string& layer) {
  const auto survey = inlined_forward(module);
  const std::vector<Value*> values = computed_tensors(*survey);
  std::vector<std::string> paths;
  std::ranges::transform(values, std::back_inserter(paths), path_of);
  const c10::IValue all = (*returning(survey, values))({module._ivalue(), example.detach().requires_grad_().clone()});
  std::vector<std::size_t> maps = feature_maps(values, all.toTupleRef().elements().asArrayRef());
  require(!maps.empty(), "the model has no spatial feature map. Use a method other than Grad-CAM.");

  std::vector<std::string> names;
  for (const std::size_t i : maps) {
    if (!paths[i].empty() && (names.empty() || names.back() != paths[i])) names.push_back(paths[i]);
  }
  // An exported model may sit inside a wrapper, which is called "model".
  const auto is_inside = [&](const std::string& path) {
    return (path + ".").starts_with(layer + ".") || (path + ".").starts_with("model." + layer + ".");
  };
  if (!layer.empty()) std::erase_if(maps, [&](std::size_t i) { return !is_inside(paths[i]); });
  require(!maps.empty(), "the model has no spatial layer '{}'. Name one of these, or a module that holds it: {}.",
          layer, fmt::join(names, ", "));

  // What follows works on a copy, so that an in-place operator cannot overwrite the tapped values.
  const auto graph = inlined_forward(module);
  Value* tapped = computed_tensors(*graph).at(maps.back());
  const torch::jit::WithInsertPoint after(tapped->node()->next());
  Value* copy = graph->insert(torch::jit::aten::clone, {tapped});
  tapped->replaceAllUsesAfterNodeWith(copy->node(), copy);
  const std::string& path = paths[maps.back()];
  const std::string found = path.empty() ? tapped->node()->kind().toUnqualString() : path;
  return {layer.empty() ? found : layer, returning(graph, {graph->outputs()[0], tapped})};
}

}  // namespace incompat::detail

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>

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

/// Lists the graph's tensors in the order in which they are computed, without the weights.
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

Tap returning(const torch::jit::Module& module, const std::shared_ptr<Graph>& graph,
              const std::vector<Value*>& values) {
  Value* tuple = graph->appendNode(graph->createTuple(values))->output();
  graph->eraseOutput(0);
  graph->registerOutput(tuple);
  const auto function = std::make_shared<torch::jit::GraphFunction>("tapped", graph, nullptr);
  return [module, function](const at::Tensor& batch) { return (*function)({module._ivalue(), batch}); };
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

/// Runs the module once, and describes each of computed_tensors.
std::vector<PassResult> survey(const torch::jit::Module& module, const at::Tensor& example) {
  const auto graph = inlined_forward(module);
  const std::vector<Value*> values = computed_tensors(*graph);
  std::vector<PassResult> results;
  results.reserve(values.size());
  for (const Value* value : values) results.push_back({value->node()->kind().toQualString(), path_of(value), {}});
  const c10::IValue all = returning(module, graph, values)(example.detach().requires_grad_().clone());
  for (std::size_t i = 0; i < results.size(); ++i) {
    // What does not come from the input keeps an empty shape, and so is never chosen.
    const at::Tensor& tensor = all.toTupleRef().elements()[i].toTensor();
    if (tensor.defined() && tensor.requires_grad()) results[i].shape = tensor.sizes().vec();
  }
  return results;
}

}  // namespace

TappedLayer tap_layer(const torch::jit::Module& module, const at::Tensor& example, const std::string& layer) {
  const ChosenLayer chosen = choose_layer(survey(module, example), layer, example.sizes().slice(1).vec());

  // What follows works on a copy, so that an in-place operator cannot overwrite the tapped values.
  const auto graph = inlined_forward(module);
  Value* tapped = computed_tensors(*graph).at(chosen.position);
  const torch::jit::WithInsertPoint after(tapped->node()->next());
  Value* copy = graph->insert(torch::jit::aten::clone, {tapped});
  tapped->replaceAllUsesAfterNodeWith(copy->node(), copy);
  return {chosen, returning(module, graph, {graph->outputs()[0], tapped})};
}

Tap tap_modules(const torch::jit::Module& module, const std::string& layer) {
  const auto graph = inlined_forward(module);
  std::vector<std::string> paths;
  for (const auto& part : module.named_modules()) {
    if (layer.empty() ? part.value.children().size() == 0 : part.name == layer) paths.push_back(part.name);
  }
  const std::vector<Value*> values = computed_tensors(*graph);
  const auto module_of = [&](std::size_t i) {
    const std::string path = i < values.size() ? path_of(values[i]) : "";
    return !layer.empty() && path.starts_with(layer + ".") ? layer : path;
  };
  std::vector<Value*> results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (module_of(i) == module_of(i + 1) || std::ranges::find(paths, module_of(i)) == paths.end()) continue;
    // The value is copied, since an operator that follows may work in place.
    const torch::jit::WithInsertPoint after(values[i]->node()->next());
    results.push_back(graph->insert(torch::jit::aten::clone, {values[i]}));
  }
  return returning(module, graph, results);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the modules nest
torch::jit::Module with_parameters(const torch::jit::Module& module, const std::map<std::string, Vector>& replaced,
                                   const std::string& path) {
  torch::jit::Module copy = module.copy();
  for (const auto& [name, old] : module.named_parameters(/*recurse=*/false)) {
    const auto found = replaced.find(path + name);
    if (found == replaced.end()) continue;
    const at::ArrayRef<double> values(found->second.data(), found->second.size());
    copy.setattr(name, at::tensor(values).view(old.sizes()).to(old.options()));
  }
  for (const auto& [name, child] : module.named_children()) {
    copy.register_module(name, with_parameters(child, replaced, path + name + "."));
  }
  return copy;
}

}  // namespace incompat::detail

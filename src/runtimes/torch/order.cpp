// Finds the order in which a module's layers run, which need not be the one in which they were declared.
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <map>
#include <set>

#include "runtimes/torch/graphs.hpp"

namespace incompat::detail {
namespace {

/// Walks a graph, and notes when each weight, or anything computed from weights alone, meets the input.
class WeightReads {
 public:
  explicit WeightReads(const torch::jit::Module& module) {
    const torch::jit::GraphOptimizerEnabledGuard inlining(true);
    const auto graph = module.get_method("forward").graph()->copy();
    torch::jit::Inline(*graph);
    attributes_[graph->inputs()[0]] = module._ivalue();
    from_input_.insert(graph->inputs().begin() + 1, graph->inputs().end());
    walk(graph->block());
  }

  /// Returns the step at which a weight first met the input, and then that at which it was first read. Where they meet
  /// through a view that was written to, the graph does not show it, and the first read stands for both.
  [[nodiscard]] std::optional<std::pair<Index, Index>> time_of(const at::Tensor& weight) const {
    const auto read = read_.find(key_of(weight));
    if (read == read_.end()) return std::nullopt;
    const auto met = met_.find(read->first);
    return std::pair(met == met_.end() ? read->second : met->second, read->second);
  }

 private:
  using Key = const void*;
  using GraphValue = const torch::jit::Value*;

  /// A recurrent layer keeps a second list of its weights, which shares only their memory.
  static Key key_of(const at::Tensor& tensor) { return tensor.has_storage() ? tensor.const_data_ptr() : nullptr; }

  [[nodiscard]] std::set<Key> weights_in(GraphValue value) const {
    if (const auto made = made_from_.find(value); made != made_from_.end()) return made->second;
    std::set<Key> keys;
    if (const auto attribute = attributes_.find(value); attribute != attributes_.end()) {
      attribute->second.visit([&](const c10::IValue& part) {
        if (part.isTensor() && part.toTensor().defined()) keys.insert(key_of(part.toTensor()));
        return false;
      });
    }
    return keys;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the branches and loops nest
  void walk(torch::jit::Block* block) {
    for (torch::jit::Node* node : block->nodes()) {
      const auto first = node->inputs().empty() ? attributes_.end() : attributes_.find(node->input(0));
      const bool is_known = first != attributes_.end();
      if (is_known && node->kind() == torch::jit::prim::GetAttr) {
        attributes_[node->output()] = first->second.toObject()->getAttr(node->s(torch::jit::attr::name));
        continue;
      }
      std::vector<torch::jit::Block*> blocks = node->blocks().vec();
      // A branch on an attribute, such as `training`, always goes the same way.
      if (is_known && node->kind() == torch::jit::prim::If) blocks = {blocks[first->second.toBool() ? 0 : 1]};
      std::vector<GraphValue> read(node->inputs().begin(), node->inputs().end());
      for (torch::jit::Block* inner : blocks) {
        from_input_.insert(inner->inputs().begin(), inner->inputs().end());
        walk(inner);
        read.insert(read.end(), inner->outputs().begin(), inner->outputs().end());
      }
      note(read, node);
    }
  }

  void note(const std::vector<GraphValue>& read, const torch::jit::Node* node) {
    std::set<Key> weights;
    for (const GraphValue value : read) weights.merge(weights_in(value));
    ++step_;
    for (const Key key : weights) read_.emplace(key, step_);
    std::vector<GraphValue> written(node->outputs().begin(), node->outputs().end());
    const c10::FunctionSchema* schema = node->maybeSchema();
    if (schema != nullptr && schema->is_mutable() && !read.empty()) written.push_back(read.front());
    if (std::ranges::any_of(read, [&](GraphValue value) { return from_input_.contains(value); })) {
      for (const Key key : weights) met_.emplace(key, step_);
      from_input_.insert(written.begin(), written.end());
    } else {
      for (const GraphValue value : written) made_from_[value] = weights;
    }
  }

  std::map<GraphValue, c10::IValue> attributes_;
  std::map<GraphValue, std::set<Key>> made_from_;
  std::set<GraphValue> from_input_;
  std::map<Key, Index> read_;
  std::map<Key, Index> met_;
  Index step_ = 0;
};

std::string layer_holding(const std::string& weight) { return weight.substr(0, weight.rfind('.') + 1); }

}  // namespace

std::vector<WeightTensor> weights_in_running_order(const torch::jit::Module& module) {
  const WeightReads reads(module);
  std::vector<WeightTensor> weights;
  std::map<std::string, std::pair<Index, Index>> times;
  for (const auto& [name, tensor] : module.named_parameters()) {
    if (!tensor.is_floating_point() || tensor.layout() != at::kStrided) continue;
    weights.push_back({name, tensor.sizes().vec()});
    if (const auto time = reads.time_of(tensor)) {
      auto& earliest = times.emplace(layer_holding(name), *time).first->second;
      earliest = std::min(earliest, *time);
    }
  }
  std::erase_if(weights, [&](const WeightTensor& one) { return !times.contains(layer_holding(one.name)); });
  std::ranges::stable_sort(weights, {}, [&](const WeightTensor& one) { return times.at(layer_holding(one.name)); });
  return weights;
}

}  // namespace incompat::detail

// Takes the trunk out of a frozen graph.
#include <torch/csrc/jit/passes/dead_code_elimination.h>

#include <ranges>

#include "runtimes/torch/graphs.hpp"

namespace incompat::detail {
namespace {

using torch::jit::Node;
using torch::jit::Value;

accel::Operand constant_operand(const c10::IValue& value) {
  if (value.isBool()) return {.numbers = {value.toBool() ? 1.0F : 0.0F}};
  if (value.isInt() || value.isDouble()) return {.numbers = {value.toScalar().toFloat()}};
  if (value.isIntList()) {
    const std::vector<std::int64_t> list = value.toIntVector();
    return {.numbers = {list.begin(), list.end()}};
  }
  if (!value.isTensor() || value.toTensor().is_complex()) return {};
  // Only a scalar of another type leaves the result in float32.
  if (value.toTensor().dim() > 0 && value.toTensor().scalar_type() != at::kFloat) return {};
  const at::Tensor floats = value.toTensor().to(at::kFloat).contiguous();
  const auto* first = floats.const_data_ptr<float>();
  return {.shape = floats.sizes().vec(), .numbers = {first, first + floats.numel()}};
}

/// Follows the input through the graph's nodes, in order.
class TrunkFinder {
 public:
  TrunkFinder(torch::jit::Graph& graph, const Shape& shape)
      : input_(graph.inputs()[1]), recorder_({shape[0], shape[1], shape[2]}), values_{{input_, 0}} {
    for (Node* node : graph.nodes()) visit(node);
    note_reads(graph.return_node());
  }

  /// Leaves the graph with the rest, which takes the trunk's result as its input.
  std::optional<std::vector<accel::Layer>> take_out() && {
    std::optional<accel::Trunk> trunk = std::move(recorder_).finish();
    if (!trunk) return std::nullopt;
    steps_.resize(trunk->operators);
    for (Value* name : steps_.back().names) {
      if (name != input_) name->replaceAllUsesWith(input_);
    }
    for (const Step& step : std::views::reverse(steps_)) step.node->destroy();
    return std::move(trunk->layers);
  }

 private:
  struct Step {
    Node* node;
    std::vector<Value*> names;  ///< the graph's names for its result; an in-place operator has several
  };

  /// The batch's size and the number of axes are the same all along the trunk, so they are asked of its result.
  static bool asks_about_batch(Node* node) {
    return node->kind() == torch::jit::aten::dim ||
           (node->kind() == torch::jit::aten::size && node->inputs().size() == 2 &&
            torch::jit::constant_as<std::int64_t>(node->input(1)) == 0);
  }

  void note_reads(Node* node) {
    for (Value* input : node->inputs()) {
      if (values_.contains(input)) recorder_.note_outside_read(values_.at(input));
    }
    for (torch::jit::Block* block : node->blocks()) {
      for (Node* inner : block->nodes()) note_reads(inner);
      note_reads(block->return_node());
    }
  }

  accel::Operands operands_of(Node* node, const c10::FunctionSchema& schema) const {
    accel::Operands operands;
    for (std::size_t i = 0; i < node->inputs().size(); ++i) {
      const std::string& name = schema.arguments()[i].name();
      const std::optional<c10::IValue> constant = torch::jit::toIValue(node->input(i));
      if (values_.contains(node->input(i))) {
        operands[name] = {.value = values_.at(node->input(i))};
      } else if (!constant) {
        operands[name] = {};
      } else if (!constant->isNone() && !(constant->isIntList() && constant->toIntList().empty())) {
        operands[name] = constant_operand(*constant);
      }
    }
    return operands;
  }

  void visit(Node* node) {
    const bool reads = std::ranges::any_of(node->inputs(), [&](Value* input) { return values_.contains(input); });
    const c10::FunctionSchema* schema = reads ? node->maybeSchema() : nullptr;
    if (schema == nullptr || schema->arguments().size() != node->inputs().size() || node->outputs().size() != 1)
      return note_reads(node);
    if (asks_about_batch(node)) return static_cast<void>(node->replaceInput(0, input_));

    const std::optional<Index> result = recorder_.record(node->kind().toUnqualString(), operands_of(node, *schema));
    if (!result) return;
    Step& step = steps_.emplace_back(Step{node, {node->output()}});
    for (const auto& [name, value] : values_) {
      if (schema->is_mutable() && value == values_.at(node->input(0))) step.names.push_back(name);
    }
    for (Value* name : step.names) values_[name] = *result;
  }

  Value* input_;
  accel::Recorder recorder_;
  std::map<Value*, Index> values_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::vector<accel::Layer>> take_trunk_from(torch::jit::Module& frozen, const Shape& shape) {
  const auto graph = frozen.get_method("forward").graph();
  std::optional<std::vector<accel::Layer>> trunk = TrunkFinder(*graph, shape).take_out();
  torch::jit::EliminateDeadCode(graph);
  return trunk;
}

}  // namespace incompat::detail

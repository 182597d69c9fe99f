#include "model/rules.hpp"

#include <algorithm>
#include <set>

#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// A branch or a loop counts, since it may hide any of the others.
bool sets_spatial_size(std::string_view operation) {
  constexpr std::array kWords{"conv", "pool", "upsample", "interpolate", "prim::If", "prim::Loop"};
  return std::ranges::any_of(kWords, [&](const char* word) { return operation.find(word) != std::string_view::npos; });
}

/// Positions of the results that are feature maps. Attention also has four axes, so a map must have the height and
/// width of something that a convolution or a pooling made.
std::vector<std::size_t> feature_maps(const std::vector<PassResult>& results) {
  std::set<std::pair<std::int64_t, std::int64_t>> sizes;
  std::vector<std::size_t> maps;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].shape.size() != 4) continue;
    const std::pair size{results[i].shape[2], results[i].shape[3]};
    if (sets_spatial_size(results[i].operation)) sizes.insert(size);
    if (size.first * size.second > 1 && sizes.contains(size)) maps.push_back(i);
  }
  return maps;
}

/// TorchScript writes "aten::relu" where a live module has "relu".
std::string without_namespace(const std::string& operation) { return split(operation, ':').back(); }

std::string name_of(const PassResult& result) {
  return result.path.empty() ? without_namespace(result.operation) : result.path;
}

/// An exported model may sit inside a wrapper, which is called "model".
bool is_inside(const std::string& path, const std::string& module) {
  return (path + ".").starts_with(module + ".") || (path + ".").starts_with("model." + module + ".");
}

}  // namespace

std::optional<std::size_t> output_to_explain(const std::vector<NamedOutput>& outputs) {
  std::optional<std::size_t> first_real;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].real) continue;
    if (outputs[i].name == "logits") return i;
    if (!first_real) first_real = i;
  }
  return first_real;
}

DeviceChoice device_named(std::string_view text) {
  constexpr std::string_view kNumbered = "cuda:";
  if (text == "cpu") return {};
  if (text == "auto" || text == "cuda") return {.automatic = text == "auto", .gpu = 0};
  const auto number = text.starts_with(kNumbered) ? parse_integer(text.substr(kNumbered.size())) : std::nullopt;
  require(number && *number >= 0, "'{}' is not a device. Use auto, cpu, cuda or cuda:K.", text);
  return {.gpu = number};
}

void require_precision(std::string_view text, bool on_cpu) {
  require(text == "fp32" || text == "bf16" || text == "tf32",
          "'{}' is not a precision. Use fp32, bf16, or on a GPU tf32.", text);
  require(text != "tf32" || !on_cpu, "tf32 needs a CUDA device. Use fp32 or bf16 on the CPU.");
}

ChosenLayer choose_layer(const std::vector<PassResult>& results, const std::string& layer) {
  const std::vector<std::size_t> maps = feature_maps(results);
  require(!maps.empty(), "the model has no spatial feature map. Use a method other than Grad-CAM.");
  if (layer.empty()) return {maps.back(), name_of(results[maps.back()])};

  std::optional<std::size_t> in_module;
  std::optional<std::size_t> by_operation;
  std::vector<std::string> names;
  for (const std::size_t i : maps) {
    const std::string name = name_of(results[i]);
    if (is_inside(results[i].path, layer)) in_module = i;
    if (results[i].path.empty() && name == without_namespace(layer)) by_operation = i;
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  // A module and an operation may share a name, such as "relu". The module is the one that a user can see.
  if (in_module) return {*in_module, layer};
  if (by_operation) return {*by_operation, layer};
  refuse("the model has no spatial layer '{}'. Name one of these, or a module that holds it: {}.", layer,
         fmt::join(names, ", "));
}

}  // namespace incompat::detail

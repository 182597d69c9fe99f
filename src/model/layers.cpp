#include "model/layers.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// A class token, a distillation token and a few registers.
constexpr Index kMostOtherTokens = 8;

using Plane = std::pair<Index, Index>;

bool mentions(const PassResult& result, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return result.operation.find(word) != std::string::npos; });
}

/// A branch or a loop counts, since it may hide any of the others.
bool sets_spatial_size(const PassResult& result) {
  return result.shape.size() == 4 &&
         mentions(result, {"conv", "pool", "upsample", "interpolate", "prim::If", "prim::Loop"});
}

bool normalises_tokens(const PassResult& result) { return mentions(result, {"layer_norm", "rms_norm"}); }

bool attends(const PassResult& result) {
  return result.shape.size() >= 3 && mentions(result, {"attention", "softmax"});
}

bool mixes_tokens(const PassResult& result) {
  return result.shape.size() >= 3 && (attends(result) || mentions(result, {"linear", "matmul", "bmm", "einsum"}));
}

/// The planes that tokens may lie on: those that convolutions made, and what merging patches makes of them. Without a
/// convolution, patches are cut out directly, and may have any side that divides the input's.
std::set<Plane> planes_for_tokens(const std::set<Plane>& made, Shape input) {
  std::set<Plane> planes;
  for (auto [height, width] : made) {
    for (; height * width > 1; height = (height + 1) / 2, width = (width + 1) / 2) planes.emplace(height, width);
  }
  if (input.size() == 3) input.erase(input[2] < input[0] ? input.end() - 1 : input.begin());  // the channels
  for (Index side = 1; made.empty() && input.size() == 2 && side < std::max(input[0], input[1]); ++side) {
    if (input[0] % side == 0 && input[1] % side == 0) planes.emplace(input[0] / side, input[1] / side);
  }
  return planes;
}

std::optional<MapLayout> token_layout(const Shape& shape, const std::set<Plane>& planes) {
  if (shape.size() == 4 && shape[0] == 1 && planes.contains({shape[1], shape[2]})) {
    return MapLayout{.height = shape[1], .width = shape[2], .channels_last = true};
  }
  if (shape.size() != 3 || std::min(shape[0], shape[1]) != 1) return std::nullopt;  // the batch is either of them
  for (const auto& [height, width] : std::views::reverse(planes)) {
    const Index others = shape[0] * shape[1] - height * width;
    if (others >= 0 && others <= std::min(kMostOtherTokens, height * width / 2)) {
      return MapLayout{.height = height, .width = width, .channels_last = true, .other_tokens = others};
    }
  }
  return std::nullopt;
}

struct FeatureMap {
  std::size_t position;
  MapLayout layout;
};

/// Attention also has four axes, so a map must have the height and width of something that the network made.
std::vector<FeatureMap> feature_maps(const std::vector<PassResult>& results, const Shape& input) {
  std::set<Plane> made;
  std::set<Plane> planes = planes_for_tokens(made, input);
  std::vector<FeatureMap> maps;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Shape& shape = results[i].shape;
    const Plane last_two = shape.size() == 4 ? Plane{shape[2], shape[3]} : Plane{};
    if (sets_spatial_size(results[i]) && made.insert(last_two).second) planes = planes_for_tokens(made, input);
    const std::optional<MapLayout> as_tokens = token_layout(shape, planes);
    const bool fits_channels_first = last_two.first * last_two.second > 1 && made.contains(last_two);
    if (as_tokens && (!fits_channels_first || normalises_tokens(results[i]))) {
      maps.push_back({i, *as_tokens});
    } else if (fits_channels_first) {
      maps.push_back({i, {.height = last_two.first, .width = last_two.second}});
    }
  }
  return maps;
}

/// TorchScript writes "aten::relu" where a live module has "relu".
std::string without_namespace(const std::string& operation) { return split(operation, ':').back(); }

/// `torch.compile` puts a module inside one of its own, under this name.
std::string without_compiler(const std::string& path) {
  std::vector<std::string> parts = split(path, '.');
  std::erase(parts, "_orig_mod");
  return fmt::format("{}", fmt::join(parts, "."));
}

std::string name_of(const PassResult& result) {
  const std::string path = without_compiler(result.path);
  return path.empty() ? without_namespace(result.operation) : path;
}

/// An exported model may sit inside a wrapper as "model", and `DataParallel` calls its own "module".
bool is_inside(const PassResult& result, const std::string& module) {
  const std::string path = without_compiler(result.path) + ".";
  return std::ranges::any_of(std::array{"", "model.", "module.", "model.module."}, [&](const char* wrapper) {
    return path.starts_with(wrapper + without_compiler(module) + ".");
  });
}

ChosenLayer usual_layer(const std::vector<PassResult>& results, const std::vector<FeatureMap>& maps) {
  std::size_t last_attention = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (attends(results[i])) last_attention = i;
  }
  std::optional<FeatureMap> chosen;
  for (const FeatureMap& map : maps) {
    const bool is_late_enough = last_attention == 0 || map.position < last_attention;
    if (!map.layout.channels_last || (normalises_tokens(results[map.position]) && is_late_enough)) chosen = map;
  }
  if (!chosen) refuse("the model has no spatial feature map. Use a method other than Grad-CAM.");
  const auto after = results.begin() + static_cast<std::ptrdiff_t>(chosen->position) + 1;
  const auto is_convolution = [](const PassResult& result) { return mentions(result, {"conv"}); };
  const bool is_stem = !chosen->layout.channels_last && std::count_if(results.begin(), after, is_convolution) <= 1 &&
                       std::count_if(after, results.end(), mixes_tokens) > 1;
  return {chosen->position, name_of(results[chosen->position]), chosen->layout, is_stem};
}

}  // namespace

LayerGradient ChosenLayer::with(const Vector& values, const Vector& gradient) const {
  const Index pixels = layout.height * layout.width;
  const Index channels = values.size() / (pixels + layout.other_tokens);
  const auto by_channel = [&](const Vector& flat) -> Rows {
    if (layout.channels_last) return flat.reshaped(channels, pixels + layout.other_tokens).rightCols(pixels);
    return flat.reshaped<Eigen::RowMajor>(channels, pixels);
  };
  return {name, layout.height, layout.width, by_channel(values), by_channel(gradient), is_stem};
}

ChosenLayer choose_layer(const std::vector<PassResult>& results, const std::string& layer, const Shape& input) {
  const std::vector<FeatureMap> maps = feature_maps(results, input);
  if (layer.empty() || maps.empty()) return usual_layer(results, maps);

  std::optional<FeatureMap> in_module;
  std::optional<FeatureMap> by_operation;
  std::vector<std::string> names;
  for (const FeatureMap& map : maps) {
    const PassResult& result = results[map.position];
    const std::string name = name_of(result);
    // Flattened channels can have as many rows as there are tokens. A module that has a true map means that one.
    const bool is_flattened = result.shape.size() == 3 && mentions(result, {"flatten", "view", "reshape"});
    const bool has_true_map = in_module && !in_module->layout.channels_last;
    if (is_inside(result, layer) && !(is_flattened && has_true_map)) in_module = map;
    if (result.path.empty() && name == without_namespace(layer)) by_operation = map;
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  // A module and an operation may share a name, such as "relu". The module is the one that a user can see.
  if (const auto found = in_module ? in_module : by_operation) return {found->position, layer, found->layout};
  refuse("the model has no spatial layer '{}'. Name one of these, or a module that holds it: {}.", layer,
         fmt::join(names, ", "));
}

}  // namespace incompat::detail

#include "model/layers.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "io/npy.hpp"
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

bool only_rearranges(const PassResult& result) {
  return mentions(result, {"view", "reshape", "flatten", "permute", "transpose", "movedim", "contiguous", "getitem",
                           "slice", "squeeze", "dropout"});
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

/// Tells the feature maps of a pass from its other tensors, and which axis holds their channels.
class MapFinder {
 public:
  MapFinder(const std::vector<PassResult>& results, const Shape& input)
      : results_(&results),
        input_(input),
        has_attention_(std::ranges::any_of(results, attends)),
        planes_(planes_for_tokens({}, input)) {}

  std::vector<FeatureMap> find() && {
    for (std::size_t i = 0; i < results_->size(); ++i) {
      const PassResult& result = (*results_)[i];
      const Shape& shape = result.shape;
      if (sets_spatial_size(result) && made_.emplace(shape[2], shape[3]).second)
        planes_ = planes_for_tokens(made_, input_);
      std::optional<MapLayout> layout = token_layout(shape, planes_);
      if (fits_channels_first(i) && !(layout && keeps_channels_last(i)))
        layout = {.height = shape[2], .width = shape[3]};
      if (!layout) continue;
      maps_.push_back({i, *layout});
      were_channels_last_[shape] = layout->channels_last;
    }
    return std::move(maps_);
  }

 private:
  /// Returns the shape of the latest earlier result with as many values, which is what a rearrangement started from.
  [[nodiscard]] Shape source_of(std::size_t position) const {
    const Index size = count_of((*results_)[position].shape);
    for (const PassResult& earlier : *results_ | std::views::take(position) | std::views::reverse) {
      if (count_of(earlier.shape) == size) return earlier.shape;
    }
    return {};
  }

  /// A map has the height and width of something that the network made. Attention's heads, windows and weights have
  /// four axes too, and may have those sizes by chance, so beside them a map must also continue an earlier one.
  [[nodiscard]] bool fits_channels_first(std::size_t position) const {
    const PassResult& result = (*results_)[position];
    const Shape& shape = result.shape;
    if (shape.size() != 4 || shape[2] * shape[3] <= 1 || !made_.contains({shape[2], shape[3]})) return false;
    if (!has_attention_) return true;
    if (shape[0] != 1) return false;
    if (sets_spatial_size(result) || were_channels_last_.contains(shape)) return true;
    if (maps_.empty()) return false;
    const MapLayout& latest = maps_.back().layout;
    if (!latest.channels_last) return latest.height == shape[2] && latest.width == shape[3];
    const Shape source = source_of(position);
    return source == Shape{1, shape[2], shape[3], shape[1]} || source == Shape{1, shape[1], shape[2] * shape[3]};
  }

  /// Settles a shape that fits both orders, as one with as many channels as rows does, by how it was made.
  [[nodiscard]] bool keeps_channels_last(std::size_t position) const {
    const PassResult& result = (*results_)[position];
    const Shape& shape = result.shape;
    if (sets_spatial_size(result) || mentions(result, {"batch_norm"})) return false;
    if (mentions(result, {"linear"})) return true;
    const Shape source = source_of(position);
    if (only_rearranges(result) && source == Shape{1, shape[1], shape[2] * shape[3]}) return false;
    const auto known = were_channels_last_.find(source);
    const bool was_last =
        known != were_channels_last_.end() ? known->second : !maps_.empty() && maps_.back().layout.channels_last;
    return mentions(result, {"permute", "movedim"}) != was_last;
  }

  const std::vector<PassResult>* results_;
  Shape input_;
  bool has_attention_;
  std::set<Plane> made_;
  std::set<Plane> planes_;
  std::vector<FeatureMap> maps_;
  std::map<Shape, bool> were_channels_last_;  ///< of the latest map of each shape
};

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

/// Returns the last map of the stages after `early` that hold their channels last, or `early` if there are none.
/// Where they attend, it is the map that enters the last attention, which is a residual sum if there are any.
FeatureMap later_stage(const std::vector<PassResult>& results, const std::vector<FeatureMap>& maps,
                       const FeatureMap& early, std::size_t last_attention) {
  const bool attends_later = last_attention > early.position;
  const std::string& attention = results[last_attention].path;
  FeatureMap last = early;
  std::optional<FeatureMap> last_sum;
  bool is_new_stage = false;
  for (std::size_t i = early.position + 1; attends_later && i < last_attention; ++i)
    is_new_stage |= attends(results[i]);
  for (const FeatureMap& map : maps) {
    const PassResult& result = results[map.position];
    const bool has_grown = map.layout.height * map.layout.width > early.layout.height * early.layout.width;
    if (map.position <= early.position || has_grown) continue;
    if (attends_later) {
      if (map.position >= last_attention) break;
      const bool is_part_of_it = !attention.empty() && is_inside(result, attention);
      if (is_part_of_it && !attends(result)) continue;
      if (mentions(result, {"add"}) && result.shape.size() == 3) last_sum = map;
    } else {
      is_new_stage |= mixes_tokens(result);
    }
    if (!only_rearranges(result)) last = map;
  }
  return is_new_stage ? last_sum.value_or(last) : early;
}

ChosenLayer usual_layer(const std::vector<PassResult>& results, const std::vector<FeatureMap>& maps) {
  std::size_t last_attention = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (attends(results[i])) last_attention = i;
  }
  std::optional<FeatureMap> chosen;
  for (const FeatureMap& map : maps) {
    const PassResult& result = results[map.position];
    const bool reaches_output = last_attention == 0 || map.position < last_attention;
    // A head that reads a class token leaves the last patches unread, even if they are put back on their plane.
    const bool is_unread = !reaches_output && chosen && chosen->layout.other_tokens > 0 && !sets_spatial_size(result);
    if (map.layout.channels_last ? normalises_tokens(result) && reaches_output : !is_unread) chosen = map;
  }
  if (!chosen) refuse("the model has no spatial feature map. Use a method other than Grad-CAM.");
  chosen = later_stage(results, maps, *chosen, last_attention);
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
  const std::vector<FeatureMap> maps = MapFinder(results, input).find();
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

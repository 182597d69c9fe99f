// The layers that are equivalent to PyTorch's operators.
#include <algorithm>

#include "accel/recorder.hpp"

namespace incompat::detail::accel {
namespace {

/// This is thrown as soon as an operator turns out to have no equivalent layer.
struct Unsupported : std::exception {};

void expect(bool condition) {
  if (!condition) throw Unsupported();
}

class Arguments {
 public:
  Arguments(const Operands& operands, const std::vector<Extent>& extents) : operands_(&operands), extents_(&extents) {}

  [[nodiscard]] bool has(const std::string& name) const { return operands_->contains(name); }
  [[nodiscard]] const Extent& extent_of(Index value) const { return extents_->at(value); }

  [[nodiscard]] const Operand& operator[](const std::string& name) const {
    expect(has(name));
    return operands_->at(name);
  }

  [[nodiscard]] const std::vector<float>& numbers(const std::string& name) const {
    expect(!(*this)[name].numbers.empty());
    return (*this)[name].numbers;
  }

  [[nodiscard]] float number(const std::string& name, float fallback) const {
    return has(name) ? numbers(name).front() : fallback;
  }

  [[nodiscard]] std::vector<float> for_each_channel(const std::string& name, Index channels, float fallback) const {
    if (!has(name)) return std::vector<float>(channels, fallback);  // NOLINT(modernize-return-braced-init-list)
    expect(std::ssize(numbers(name)) == channels);
    return numbers(name);
  }

  /// Returns the vertical and the horizontal value. A single number stands for both.
  [[nodiscard]] std::pair<Index, Index> pair_of(const std::string& name, std::pair<Index, Index> fallback) const {
    if (!has(name)) return fallback;
    return {static_cast<Index>(numbers(name).front()), static_cast<Index>(numbers(name).back())};
  }

 private:
  const Operands* operands_;
  const std::vector<Extent>* extents_;
};

/// The layer that passes one of the operator's arguments on unchanged.
Layer identity_of(const Arguments& arguments, const std::string& name) {
  const std::optional<Index> input = arguments[name].value;
  if (!input) throw Unsupported();
  const Extent extent = arguments.extent_of(*input);
  return {.input = *input,
          .from = extent,
          .to = extent,
          .weights = std::vector<float>(extent.channels, 1),
          .bias = std::vector<float>(extent.channels, 0)};
}

Layer identity_of(const Arguments& arguments) {
  return identity_of(arguments, arguments.has("input") ? "input" : "self");
}

Index output_length(const WindowAxis& axis, Index length, bool rounds_up) {
  const Index slack = length + 2 * axis.padding - axis.span();
  expect(slack >= 0 && axis.stride > 0 && axis.padding >= 0 && axis.dilation > 0);
  const Index steps = (slack + (rounds_up ? axis.stride - 1 : 0)) / axis.stride + 1;
  // The window that rounding adds must start before the padding does.
  return rounds_up && (steps - 1) * axis.stride >= length + axis.padding ? steps - 1 : steps;
}

void set_window(Layer& layer, const Arguments& arguments, std::pair<Index, Index> size,
                std::pair<Index, Index> default_stride) {
  const auto stride = arguments.pair_of("stride", default_stride);
  const auto padding = arguments.pair_of("padding", {0, 0});
  const auto dilation = arguments.pair_of("dilation", {1, 1});
  layer.window = {{size.first, stride.first, padding.first, dilation.first},
                  {size.second, stride.second, padding.second, dilation.second}};
  const bool rounds_up = arguments.number("ceil_mode", 0) != 0;
  layer.to.height = output_length(layer.window.vertical, layer.from.height, rounds_up);
  layer.to.width = output_length(layer.window.horizontal, layer.from.width, rounds_up);
}

/// Transposes (count, rows, columns) to (count, columns, rows).
std::vector<float> transposed(const std::vector<float>& values, Index rows, Index columns) {
  std::vector<float> result(values.size());
  for (Index first = 0; first < std::ssize(values); first += rows * columns) {
    Eigen::MatrixXf::Map(&result[first], rows, columns) =
        Eigen::MatrixXf::Map(&values[first], columns, rows).transpose();
  }
  return result;
}

Layer convolution(const Arguments& arguments) {
  Layer layer = identity_of(arguments);
  const Shape& shape = arguments["weight"].shape;
  const auto groups = static_cast<Index>(arguments.number("groups", 1));
  expect(shape.size() == 4 && shape[1] * groups == layer.from.channels && arguments.number("transposed", 0) == 0);
  layer.to.channels = shape[0];
  set_window(layer, arguments, {shape[2], shape[3]}, {1, 1});
  layer.bias = arguments.for_each_channel("bias", shape[0], 0);
  expect(groups == 1 || (shape[0] == groups && shape[1] == 1));
  layer.kind = groups == 1 ? Layer::Kind::kConvolution : Layer::Kind::kDepthwise;
  layer.weights = transposed(arguments.numbers("weight"), layer.from.channels, layer.window.taps());
  return layer;
}

Layer normalisation(const Arguments& arguments) {
  Layer layer = identity_of(arguments);
  expect(arguments.number("training", 0) == 0 && arguments.has("running_mean") && arguments.has("running_var"));
  const Index channels = layer.to.channels;
  const std::vector<float> mean = arguments.for_each_channel("running_mean", channels, 0);
  const std::vector<float> variance = arguments.for_each_channel("running_var", channels, 1);
  layer.weights = arguments.for_each_channel("weight", channels, 1);
  layer.bias = arguments.for_each_channel("bias", channels, 0);
  for (Index c = 0; c < channels; ++c) {
    layer.weights[c] /= std::sqrt(variance[c] + arguments.numbers("eps").front());
    layer.bias[c] -= mean[c] * layer.weights[c];
  }
  return layer;
}

Layer clamp(const Arguments& arguments, float low, float high) {
  Layer layer = identity_of(arguments);
  layer.low = low;
  layer.high = high;
  return layer;
}

Layer pooling(const Arguments& arguments, Layer::Kind kind) {
  Layer layer = identity_of(arguments);
  const auto size = arguments.pair_of("kernel_size", {1, 1});
  layer.kind = kind;
  set_window(layer, arguments, size, size);
  return layer;
}

/// Average pooling is supported only where every window is divided by the same number.
Layer average(const Arguments& arguments) {
  Layer layer = pooling(arguments, Layer::Kind::kDepthwise);
  const Window& window = layer.window;
  const bool has_padding = window.vertical.padding > 0 || window.horizontal.padding > 0;
  expect(!arguments.has("divisor_override") && (!has_padding || arguments.number("count_include_pad", 1) != 0));
  expect(layer.to.height == output_length(window.vertical, layer.from.height, false) &&
         layer.to.width == output_length(window.horizontal, layer.from.width, false));
  layer.weights.assign(window.taps() * layer.to.channels, 1.0F / static_cast<float>(window.taps()));
  return layer;
}

/// The sum of two values, or arithmetic with one constant or with one for each channel.
Layer arithmetic(const Arguments& arguments, std::string_view name) {
  Layer layer = identity_of(arguments);
  const Operand& other = arguments["other"];
  expect(arguments.number("alpha", 1) == 1 && !arguments.has("rounding_mode"));
  if (other.value) {
    expect(name == "add" && arguments.extent_of(*other.value) == layer.to);
    layer.residual = other.value;
    return layer;
  }
  const std::vector<float>& numbers = arguments.numbers("other");
  const Index channels = layer.to.channels;
  const bool is_by_channel = other.shape == Shape{channels, 1, 1} || other.shape == Shape{1, channels, 1, 1};
  expect(is_by_channel || (numbers.size() == 1 && other.shape.size() <= 4));
  for (Index c = 0; c < channels; ++c) {
    const float number = numbers[is_by_channel ? c : 0];
    if (name == "add") layer.bias[c] = number;
    if (name == "sub") layer.bias[c] = -number;
    if (name == "mul") layer.weights[c] = number;
    if (name == "div") layer.weights[c] = 1 / number;
  }
  return layer;
}

void cover_image(Layer& layer) {
  layer.window = {{.size = layer.from.height}, {.size = layer.from.width}};
  layer.to.height = layer.to.width = 1;
}

Layer mean_over_image(const Arguments& arguments) {
  Layer layer = identity_of(arguments);
  std::vector<float> axes = arguments.numbers("dim");
  for (float& axis : axes) axis += axis < 0 ? 4 : 0;
  std::ranges::sort(axes);
  expect(axes == std::vector<float>{2, 3} && !arguments.has("dtype"));
  cover_image(layer);
  layer.weights.assign(layer.from.size(), 1.0F / static_cast<float>(layer.from.pixels()));
  return layer;
}

/// Accepts a view that flattens a batch of one image to one row.
Layer flattening(const Arguments& arguments) {
  Layer layer = identity_of(arguments);
  const std::vector<float>& size = arguments.numbers("size");
  expect(size.size() == 2 && std::abs(size[0]) == 1 &&
         (size[1] == -1 || size[1] == static_cast<float>(layer.to.size())));
  return layer;
}

/// A dense layer computes input × weights + bias, where the weights have one column for each output.
Layer dense(const Arguments& arguments, const std::string& input, const std::string& bias) {
  Layer layer = identity_of(arguments, input);
  const Shape& shape = arguments["mat2"].shape;
  expect(shape.size() == 2 && shape[0] == layer.from.size());
  expect(arguments.number("alpha", 1) == 1 && arguments.number("beta", 1) == 1);
  layer.kind = Layer::Kind::kConvolution;
  layer.to.channels = shape[1];
  cover_image(layer);
  layer.bias = arguments.for_each_channel(bias, shape[1], 0);
  layer.weights =
      transposed(transposed(arguments.numbers("mat2"), shape[0], shape[1]), layer.from.channels, layer.from.pixels());
  return layer;
}

}  // namespace

std::optional<Layer> dense_layer_for(std::string_view name, const Operands& operands,
                                     const std::vector<Extent>& extents) {
  const Arguments arguments(operands, extents);
  try {
    if (name == "mean") return mean_over_image(arguments);
    if (name == "view") return flattening(arguments);
    if (name == "addmm") return dense(arguments, "mat1", "self");
    if (name == "mm") return dense(arguments, "self", /*bias=*/"");
  } catch (const Unsupported&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::optional<Layer> layer_for(std::string_view name, const Operands& operands, const std::vector<Extent>& extents) {
  if (name.ends_with('_')) name.remove_suffix(1);
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  const Arguments arguments(operands, extents);
  try {
    if (is_among({"convolution", "_convolution", "conv2d"})) return convolution(arguments);
    if (is_among({"batch_norm", "native_batch_norm", "_native_batch_norm_legit_no_training"}))
      return normalisation(arguments);
    if (is_among({"max_pool2d", "max_pool2d_with_indices"})) return pooling(arguments, Layer::Kind::kMaximum);
    if (is_among({"add", "sub", "mul", "div"})) return arithmetic(arguments, name);
    if (name == "avg_pool2d") return average(arguments);
    if (name == "relu") return clamp(arguments, 0, std::numeric_limits<float>::infinity());
    if (name == "relu6") return clamp(arguments, 0, 6);
    if (name == "hardtanh") return clamp(arguments, arguments.number("min_val", -1), arguments.number("max_val", 1));
  } catch (const Unsupported&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace incompat::detail::accel

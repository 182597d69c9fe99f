// Fitting arrays and images to what a model takes.
#include <algorithm>

#include "inputs/geometry.hpp"
#include "io/npy.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

Shape first_from_last(const Shape& shape) { return {shape[2], shape[0], shape[1]}; }

Shape last_from_first(const Shape& shape) { return {shape[1], shape[2], shape[0]}; }

/// How the model can take one array of this shape, if it can.
std::optional<Arrangement> fit(const Shape& shape, Model& model, Layout layout) {
  const Layout found = layout == Layout::kAutomatic ? layout_for(shape) : layout;
  const std::size_t axes = found == Layout::kHw ? 2 : 3;
  if (found != Layout::kPlain && shape.size() != axes) return std::nullopt;
  if (layout == Layout::kHwc && accepts(model, first_from_last(shape))) {
    return Arrangement{.shape = first_from_last(shape), .layout = Layout::kChw, .transposed = true};
  }
  if (accepts(model, shape)) return Arrangement{.shape = shape, .layout = found};
  if (layout == Layout::kChw && accepts(model, last_from_first(shape))) {
    return Arrangement{.shape = last_from_first(shape), .layout = Layout::kHwc, .transposed = true};
  }
  return std::nullopt;
}

/// A grey image is often saved without its channel axis.
std::optional<Arrangement> fit_as_grey(const Shape& shape, Model& model) {
  if (shape.size() != 2 || !accepts(model, {1, shape[0], shape[1]})) return std::nullopt;
  return Arrangement{.shape = {1, shape[0], shape[1]}, .layout = Layout::kChw};
}

[[noreturn]] void refuse_shape(const Shape& shape, Model& model, bool stack) {
  const Shape& stated = model.info().input_shape;
  if (shape.size() == 3 || shape.size() == 4) {
    const Shape item(shape.end() - 3, shape.end());
    for (const auto& [other, word] : {std::pair{first_from_last(item), "hwc"}, {last_from_first(item), "chw"}}) {
      require(other == item || !accepts(model, other), "it has shape {}, but the model takes {}. Pass [[layout={}]].",
              shape_text(shape), shape_text(other), word);
    }
  }
  if (stated.empty() && count_of(shape) <= limits::kInputEntries) {
    // Let the model say what it objects to.
    const Shape item(shape.begin() + (stack ? 1 : 0), shape.end());
    const Outputs outputs = model.forward(item, Rows::Zero(1, count_of(item)));
    refuse("for one input of shape {} the model returns {} rows. Check the shape, and [[layout]] and [[stack]].",
           shape_text(item), outputs.values.rows());
  }
  require(!stated.empty(),
          "the model takes neither shape {} nor a stack of that shape, and one input is limited to {} entries.",
          shape_text(shape), limits::kInputEntries);
  refuse("it has shape {}, but the model takes {}, or a stack of those. Reshape the array, or check [[layout]].",
         shape_text(shape), shape_text(stated));
}

/// 0 when the model has no preference, and else its number of channels and whether they come last.
std::pair<int, bool> channels_wanted(const ModelInfo& info, const Preprocessing& steps) {
  const Shape& shape = info.input_shape;
  if (shape.empty()) return {std::max(steps.mean.size(), steps.std.size()) == 3 ? 3 : 0, false};
  const Layout layout = layout_for(shape);
  require(layout != Layout::kPlain || shape.size() == 2,
          "the model takes shape {}, which is not an image. Give it an array.", shape_text(shape));
  if (shape.size() == 2) return {1, false};
  return {static_cast<int>(layout == Layout::kChw ? shape[0] : shape[2]), layout == Layout::kHwc};
}

}  // namespace

bool accepts(Model& model, const Shape& shape) {
  if (shape.empty() || count_of(shape) > limits::kInputEntries) return false;
  const Shape& stated = model.info().input_shape;
  if (!stated.empty()) {
    return std::ranges::equal(stated, shape, [](auto wanted, auto size) { return wanted < 0 || wanted == size; });
  }
  try {
    return model.forward(shape, Rows::Zero(1, count_of(shape))).values.rows() == 1;
  } catch (const InvalidInput&) {
    return false;
  }
}

Arrangement arrange(const Shape& shape, Model& model, const InputOptions& options) {
  require(!shape.empty() && count_of(shape) > 0, "it has shape {}, which holds no input. Save an array with values.",
          shape_text(shape));
  const Shape item(shape.begin() + 1, shape.end());
  const bool may_be_one = options.stack != true;
  const bool may_be_stack = options.stack != false && !item.empty();
  auto one = may_be_one ? fit(shape, model, options.layout) : std::nullopt;
  auto many = may_be_stack ? fit(item, model, options.layout) : std::nullopt;
  if (!one && !many && may_be_one) one = fit_as_grey(shape, model);
  if (!one && !many && may_be_stack) many = fit_as_grey(item, model);
  if (!one && !many) refuse_shape(shape, model, options.stack == true);

  // Some models take any shape. A stack of images is then the likelier reading, and so is a matrix with one row for
  // each input, if the model answers each of its rows.
  const bool doubtful = one && many;
  if (doubtful &&
      (many->layout != Layout::kPlain || model.forward(shape, Rows::Zero(1, count_of(shape))).shape.size() >
                                             model.forward(item, Rows::Zero(1, count_of(item))).shape.size())) {
    one.reset();
  }
  Arrangement result = one ? *one : many.value();
  result.stack = !one;
  if (doubtful) {
    result.notices.push_back(phrase("The array of shape {} is read as {}. Pass [[stack={}]] for the other reading.",
                                    shape_text(shape), one ? "one input" : "a stack of inputs", one ? "yes" : "no")
                                 .text(options.spelling));
  }
  const Shape& taken = result.shape;
  if (options.layout == Layout::kAutomatic && result.layout == Layout::kChw && (taken[2] == 1 || taken[2] == 3)) {
    result.notices.push_back(phrase("Shape {} could have its channels first or last; it is read as first. Pass "
                                    "[[layout=chw]] or hwc to say which.",
                                    shape_text(taken))
                                 .text(options.spelling));
  }
  return result;
}

Input Arrangement::input_of(Array item, const std::string& name) const {
  if (transposed) item = layout == Layout::kChw ? channels_first(item) : channels_last(item);
  return {.name = name,
          .shape = shape,
          .values = std::move(item.values),
          .layout = layout,
          .transposed = transposed,
          .notices = notices};
}

Input input_from_image(const Image& image, const std::string& name, Model& model, const InputOptions& options) {
  const ModelInfo& info = model.info();
  Input input{.name = name, .layout = Layout::kChw};
  input.preprocessing = options.preprocessing ? options.preprocessing : info.preprocessing;
  if (!input.preprocessing) {
    input.preprocessing.emplace();
    input.notices.push_back(phrase("The model stores no preprocessing, so the image is scaled to [0, 1] at its own "
                                   "size. Pass [[resize]], [[crop]], "
                                   "[[mean]] and [[std]] if the model was trained with them.")
                                .text(options.spelling));
  }
  auto [channels, last] = channels_wanted(info, *input.preprocessing);
  Array array = preprocess(image, *input.preprocessing, channels == 0 ? image.channels : channels);
  if (channels == 0 && !accepts(model, array.shape)) {
    const int other = 4 - image.channels;
    if (accepts(model, {other, array.shape[1], array.shape[2]})) array = preprocess(image, *input.preprocessing, other);
  }
  if (last) {
    array = channels_last(array);
    input.layout = Layout::kHwc;
  } else if (info.input_shape.size() == 2) {
    array.shape.erase(array.shape.begin());
    input.layout = Layout::kHw;
  }
  require(info.input_shape.empty() || accepts(model, array.shape),
          "the image comes out with shape {}, but the model takes {}. Pass [[resize]] and [[crop]].",
          shape_text(array.shape), shape_text(info.input_shape));
  input.shape = array.shape;
  input.values = std::move(array.values);
  return input;
}

}  // namespace incompat::detail

// Fitting arrays and images to what a model takes.
#include <algorithm>
#include <array>

#include "inputs/geometry.hpp"
#include "io/npy.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Finds out how the model can take an array of some shape.
class Fitter {
 public:
  /// A convolution accepts a batch of one without a channel axis, since it mistakes the batch axis for that. Only a
  /// batch of two shows the mistake, so a strict fitter tries that too.
  Fitter(Model& model, const InputOptions& options, bool is_strict)
      : model_(&model), options_(&options), is_strict_(is_strict && model.info().input_shape.empty()) {}

  [[nodiscard]] std::optional<Arrangement> as_it_is(const Shape& shape) const {
    const Layout named = options_->layout;
    const Layout layout = named == Layout::kAutomatic ? layout_for(shape) : named;
    if (!has_axes_of(layout, shape.size())) return std::nullopt;
    const Arrangement given{.shape = shape, .layout = layout};
    const std::optional<Layout> other = shape.size() > 1 ? turned(named) : std::nullopt;
    if (!other) return takes(given) ? std::optional(given) : std::nullopt;
    return one_of(given, {.shape = turned(shape, has_channels_last(layout)), .layout = *other, .transposed = true});
  }

  /// A grey image, a lone signal and a scan are often saved without their channel axis.
  [[nodiscard]] std::optional<Arrangement> with_channel(Shape shape, std::size_t axes) const {
    constexpr std::array kLayouts{Layout::kCt, Layout::kChw, Layout::kCdhw};
    if (shape.size() != axes) return std::nullopt;
    shape.insert(shape.begin(), 1);
    const Arrangement found{.shape = std::move(shape), .layout = kLayouts.at(axes - 1)};
    return takes(found) ? std::optional(found) : std::nullopt;
  }

 private:
  [[nodiscard]] bool takes(const Arrangement& arrangement) const {
    const Shape& shape = arrangement.shape;
    if (!accepts(*model_, shape)) return false;
    if (!is_strict_ || arrangement.layout == Layout::kChw || arrangement.layout == Layout::kHwc) return true;
    try {
      return model_->forward(shape, Rows::Zero(2, count_of(shape))).values.rows() == 2;
    } catch (const InvalidInput&) {
      return false;
    }
  }

  /// A network gets images and volumes with their channels first. Anything else gets the layout that was given.
  [[nodiscard]] std::optional<Arrangement> one_of(const Arrangement& given, Arrangement other) const {
    const ModelInfo& info = model_->info();
    const bool has_own_layout =
        !info.is_plain_function && (given.layout == Layout::kHwc || given.layout == Layout::kDhwc);
    if (!has_own_layout && takes(given)) return given;
    if (!takes(other)) return has_own_layout && takes(given) ? std::optional(given) : std::nullopt;
    if (!info.input_shape.empty()) return other;
    if (info.is_plain_function) {
      other.warnings.push_back(fmt::format("The function fails on shape {}, so it gets each input as {}.",
                                           shape_text(given.shape), shape_text(other.shape)));
    }
    require(!has_own_layout || given.shape == other.shape || !takes(given),
            "the model takes both {} and {}, so it is not known where it wants the channels. Put the array's axes in "
            "the model's order, and leave [[layout]] out.",
            shape_text(given.shape), shape_text(other.shape));
    return other;
  }

  Model* model_;
  const InputOptions* options_;
  bool is_strict_;
};

/// The ways in which the model takes an array: as one input, and as a stack.
struct Fits {
  std::optional<Arrangement> one;
  std::optional<Arrangement> many;

  [[nodiscard]] bool any() const { return one || many; }
};

Fits fits_of(const Shape& shape, const Fitter& fitter, std::optional<bool> stack) {
  const Shape item(shape.begin() + 1, shape.end());
  const bool may_be_one = stack != true;
  const bool may_be_stack = stack != false && !item.empty();
  Fits fits{may_be_one ? fitter.as_it_is(shape) : std::nullopt, may_be_stack ? fitter.as_it_is(item) : std::nullopt};
  for (const std::size_t axes : {2, 1, 3}) {
    if (!fits.any() && may_be_one) fits.one = fitter.with_channel(shape, axes);
    if (!fits.any() && may_be_stack) fits.many = fitter.with_channel(item, axes);
  }
  return fits;
}

/// Whether the values look like raw pixels, which lie far outside the range that the preprocessing gives.
bool seems_unprocessed(const Vector& values, const Preprocessing& steps) {
  const double least_std = steps.std.empty() ? 1 : std::ranges::min(steps.std);
  return values.minCoeff() >= 0 && values.maxCoeff() > 2 / least_std &&
         (values.array() == values.array().floor()).all();
}

/// Whether an image could have come out of the preprocessing, by its size and by its values' sign.
bool may_be_processed(const Input& input, const Preprocessing& steps) {
  const Geometry plane(input);
  if (!plane.is_image) return true;
  if (!steps.mean.empty() && std::ranges::min(steps.mean) > 0 && input.values.minCoeff() >= 0 &&
      input.values.maxCoeff() > 0) {
    return false;
  }
  const Shape& size = steps.crop.empty() ? steps.resize : steps.crop;
  if (size.empty() || (steps.crop.empty() && steps.fit_inside)) return true;
  if (steps.crop.empty() && size.size() == 1) return std::min(plane.height, plane.width) == size[0];
  return plane.height == size.front() && plane.width == size.back();
}

[[noreturn]] void refuse_shape(const Shape& shape, Model& model, bool stack) {
  const Shape& stated = model.info().input_shape;
  if (shape.size() == 3 || shape.size() == 4) {
    const Shape item(shape.end() - 3, shape.end());
    for (const auto& [other, word] : {std::pair{turned(item, true), "hwc"}, {turned(item, false), "chw"}}) {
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

/// Returns the model's number of channels, which is 0 if it has no preference, and whether they come last.
std::pair<int, bool> channels_wanted(const ModelInfo& info, const Preprocessing& steps) {
  const Shape& shape = info.input_shape;
  if (shape.empty()) return {std::max(steps.mean.size(), steps.std.size()) == 3 ? 3 : 0, false};
  const Layout layout = layout_for(shape);
  require(layout != Layout::kPlain || shape.size() == 2,
          "the model takes shape {}, which is not an image. Give it an array.", shape_text(shape));
  if (shape.size() == 2) return {1, false};
  return {static_cast<int>(layout == Layout::kChw ? shape[0] : shape[2]), layout == Layout::kHwc};
}

/// A plain function gets an image as `layout` says, or else in the order that it does not fail on.
bool wants_channels_last(Model& model, const Array& first, const InputOptions& options) {
  if (!model.info().is_plain_function || !model.info().input_shape.empty()) return false;
  if (options.layout != Layout::kAutomatic) {
    return options.layout == Layout::kHwc && accepts(model, turned(first.shape, false));
  }
  const bool takes_last = accepts(model, turned(first.shape, false));
  if (!takes_last || !accepts(model, first.shape)) return takes_last;
  const Array last = channels_last(first);
  const Rows one = model.forward(first.shape, first.values.transpose()).values;
  const Rows other = model.forward(last.shape, last.values.transpose()).values;
  require(one.cols() == other.cols() && one.isApprox(other, 1e-6),
          "the function takes the image both as {} and as {}, and answers differently. Pass [[layout=chw]] or "
          "[[layout=hwc]] to say which it is meant for.",
          shape_text(first.shape), shape_text(last.shape));
  return false;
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
  Fits fits = fits_of(shape, Fitter(model, options, !options.one_at_a_time), options.stack);
  if (!fits.any() && !options.one_at_a_time) fits = fits_of(shape, Fitter(model, options, false), options.stack);
  if (!fits.any()) refuse_shape(shape, model, options.stack == true);
  auto& [one, many] = fits;
  const Shape item(shape.begin() + 1, shape.end());

  // Some models take any shape. A named series of two axes is then one input. A stack of images is the likelier
  // reading, and so is a matrix with one row for each input, if the model answers each of its rows.
  if (one && shape.size() == 2 && turned(options.layout)) many.reset();
  const bool doubtful = one && many;
  if (doubtful &&
      (many->layout != Layout::kPlain || model.forward(shape, Rows::Zero(1, count_of(shape))).shape.size() >
                                             model.forward(item, Rows::Zero(1, count_of(item))).shape.size())) {
    one.reset();
  }
  // A first axis of 1 reads alike either way, and that of an image holds its channels.
  require(!doubtful || !one || shape[0] == 1 || one->layout != Layout::kPlain,
          "the model takes the array of shape {} both whole and item by item. Pass [[stack=yes]] if its first axis "
          "lists inputs, or [[stack=no]] if it is one input.",
          shape_text(shape));
  Arrangement result = one ? *one : many.value();
  result.stack = !one;
  result.preprocessing = options.preprocessing ? options.preprocessing : model.info().preprocessing;
  result.is_preprocessing_given = options.preprocessing.has_value();
  if (doubtful) {
    result.notices.push_back(phrase("The array of shape {} is read as {}. Pass [[stack={}]] for the other reading.",
                                    shape_text(shape), one ? "one input" : "a stack of inputs", one ? "yes" : "no")
                                 .text(options.spelling));
  }
  // Networks have their channels first by convention, and no image is one pixel high.
  const Shape& taken = result.shape;
  require(
      options.layout != Layout::kAutomatic || result.layout != Layout::kChw || !model.info().is_plain_function ||
          taken[0] == 1 || (taken[2] != 1 && taken[2] != 3),
      "shape {} could have its channels first or last. Pass [[layout=chw]] or [[layout=hwc]], or [[layout=plain]] if "
      "it is no image.",
      shape_text(taken));
  return result;
}

Input Arrangement::input_of(Array item, const std::string& name) const {
  if (transposed) item = has_channels_last(layout) ? channels_last(item) : channels_first(item);
  Input input{.name = name,
              .shape = shape,
              .values = std::move(item.values),
              .layout = layout,
              .preprocessing = preprocessing,
              .transposed = transposed,
              .notices = notices,
              .warnings = warnings};
  if (!preprocessing) return input;
  require(!seems_unprocessed(input.values, *preprocessing),
          "the array holds whole numbers up to {}, and the model expects a normalised image. Give it as uint8, which "
          "is preprocessed as an image is, or normalise it first.",
          input.values.maxCoeff());
  require(!is_preprocessing_given || may_be_processed(input, *preprocessing),
          "a preprocessing is given, which the array does not seem to have had, and it is applied only to images and "
          "uint8 arrays. Give one of those, or leave the preprocessing out if the array is what the model takes.");
  return input;
}

Input input_from_image(const Image& image, const std::string& name, Model& model, const InputOptions& options) {
  const ModelInfo& info = model.info();
  Input input{.name = name, .layout = Layout::kChw, .source_size = {image.height, image.width}};
  input.preprocessing = options.preprocessing ? options.preprocessing : info.preprocessing;
  require(
      input.preprocessing.has_value(),
      "the model stores no preprocessing, so it is not known how it takes an image. Give the [[resize]], [[crop]], "
      "[[mean]] and [[std]] that it was trained with. A mean of 0 alone scales the image to [0, 1] at its own size.");
  const Preprocessing steps = input.preprocessing.value();
  auto [channels, last] = channels_wanted(info, steps);
  const bool has_no_channel_axis =
      info.input_shape.size() == 2 || (info.is_plain_function && options.layout == Layout::kHw);
  if (has_no_channel_axis) channels = 1;
  Array array = preprocess(image, steps, channels == 0 ? image.channels : channels);
  last = last || wants_channels_last(model, array, options);
  if (channels == 0 && !last && !accepts(model, array.shape)) {
    const int other = 4 - image.channels;
    if (accepts(model, {other, array.shape[1], array.shape[2]})) array = preprocess(image, steps, other);
  }
  if (last) {
    array = channels_last(array);
    input.layout = Layout::kHwc;
  } else if (has_no_channel_axis) {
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

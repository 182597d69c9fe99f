#include "inputs/pixels.hpp"

#include "inputs/geometry.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// The layouts in which these three axes are an image: grey or RGB, and failing that, RGB with alpha.
std::vector<Layout> image_layouts(const Shape& shape, Layout named) {
  std::vector<Layout> found;
  for (const bool has_alpha : {false, true}) {
    for (const auto& [layout, size] : {std::pair{Layout::kChw, shape.front()}, {Layout::kHwc, shape.back()}}) {
      const bool fits = has_alpha ? size == 4 : size == 1 || size == 3;
      if (fits && (named == Layout::kAutomatic || named == layout)) found.push_back(layout);
    }
    if (!found.empty()) break;
  }
  return found;
}

bool takes_only_grey(const Shape& stated) {
  return stated.size() == 2 ||
         (stated.size() == 3 && (layout_for(stated) == Layout::kChw ? stated[0] : stated[2]) == 1);
}

}  // namespace

Image PixelAxes::image_of(Array item) const {
  if (layout == Layout::kChw) item = channels_last(item);
  const Index given = layout == Layout::kHw ? 1 : item.shape[2];
  Image image{.height = item.shape[0], .width = item.shape[1], .channels = given == 1 ? 1 : 3};
  require(item.values.size() > 0, "it has shape {}, which holds no pixel.", shape_text(item.shape));
  for (Index i = 0; i < item.values.size(); ++i) {
    if (i % given < image.channels) image.samples.push_back(static_cast<std::uint16_t>(item.values[i]));
  }
  return image;
}

std::optional<PixelAxes> pixel_axes(const Shape& shape, const ModelInfo& model, const InputOptions& options) {
  const Shape& stated = model.input_shape;
  const bool takes_images = stated.empty() || stated.size() == 2 || layout_for(stated) != Layout::kPlain;
  if (!takes_images || (!options.preprocessing && !model.preprocessing)) return std::nullopt;
  if (shape.size() < 2 || shape.size() > 4) return std::nullopt;

  std::vector<PixelAxes> readings;
  const auto add = [&](bool stack, Layout layout) {
    if (options.stack.value_or(stack) == stack) readings.push_back({stack, layout});
  };
  if (shape.size() > 2) {
    for (const Layout layout : image_layouts({shape.end() - 3, shape.end()}, options.layout)) {
      add(shape.size() == 4, layout);
    }
  }
  if (shape.size() < 4 && (options.layout == Layout::kAutomatic || options.layout == Layout::kHw)) {
    // Three planes are one colour image, unless the model takes grey. Four could be either.
    const bool may_be_greys = !readings.empty() && readings[0].layout == Layout::kChw &&
                              (shape[0] == 4 || (shape[0] == 3 && takes_only_grey(stated)));
    if (readings.empty() || may_be_greys) add(shape.size() == 3, Layout::kHw);
  }
  require(
      readings.size() < 2,
      "bytes of shape {} can be read as images in two ways. Pass [[layout=hwc]] or [[layout=chw]] for channels last "
      "or first, or [[layout=hw]] for a stack of grey images.",
      shape_text(shape));
  return readings.empty() ? std::nullopt : std::optional(readings[0]);
}

void require_no_raw_pixels(const Input& of_bytes) {
  require(!Geometry(of_bytes).is_image || of_bytes.values.maxCoeff() <= 1,
          "the array holds an image's bytes, and the model stores no preprocessing for them. Give the [[mean]] and "
          "[[std]] that it was trained with, or give floats, which reach it as they are.");
}

}  // namespace incompat::detail

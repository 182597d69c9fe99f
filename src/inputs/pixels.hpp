/// Arrays of bytes, in which libraries hand over the images that they have read.
#pragma once

#include "incompat/inputs/input.hpp"
#include "io/image.hpp"

namespace incompat::detail {

/// How an array of bytes holds one image, or a stack of them.
struct PixelAxes {
  bool stack = false;
  Layout layout = Layout::kHw;

  /// The image in one item. Alpha is dropped, as from a file.
  [[nodiscard]] Image image_of(Array item) const;
};

/// Bytes are pixels if they have an image's shape and there is a preprocessing to take them to the model's input space.
/// Refuses a shape that could hold images in two ways.
[[nodiscard]] std::optional<PixelAxes> pixel_axes(const Shape& shape, const ModelInfo& model,
                                                  const InputOptions& options);

/// Refuses bytes that would reach a network unprocessed, as an image from 0 to 255.
void require_no_raw_pixels(const Input& of_bytes);

/// Makes the input of this name from an image.
using FromImage = std::function<Input(const Image&, const std::string&)>;

/// As `find_inputs`, with the caller's own way from each image to its input.
[[nodiscard]] std::vector<InputSource> find_inputs_with(const FromImage& from_image,
                                                        const std::vector<std::filesystem::path>& paths, Model& model,
                                                        const InputOptions& options);

}  // namespace incompat::detail

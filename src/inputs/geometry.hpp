#pragma once

#include "incompat/inputs/input.hpp"
#include "io/array_file.hpp"
#include "io/image.hpp"

namespace incompat::detail {

/// An input seen as planes. A series and a sentence have one row, and a volume's slices lie below one another. In a
/// plain input, the last two axes are the plane and the rest are channels.
struct Geometry {
  explicit Geometry(const Input& input);

  Index channels = 1;
  Index height = 1;
  Index width = 1;
  bool channels_last = false;
  bool is_image = false;
  bool is_series = false;  ///< also a sentence
  bool is_volume = false;
  Index depth = 1;  ///< the slices that make up the height

  [[nodiscard]] bool is_plain() const { return !is_image && !is_series && !is_volume; }

  [[nodiscard]] Index entries() const { return channels * pixels(); }
  [[nodiscard]] Index pixels() const { return height * width; }
  [[nodiscard]] Index pixel_of(Index entry) const { return channels_last ? entry / channels : entry % pixels(); }
  [[nodiscard]] Index entry_of(Index channel, Index pixel) const {
    return channels_last ? pixel * channels + channel : channel * pixels() + pixel;
  }

  /// Copies each pixel's value to all its channels.
  [[nodiscard]] Vector to_entries(const Vector& of_pixels) const;

  /// These reshape an input's entries to one row for each channel, and back.
  [[nodiscard]] Rows planes(const Vector& entries) const;
  [[nodiscard]] Vector from_planes(const Rows& rows) const;
};

/// Parses a layout's name, such as chw, tc or plain. An empty name means automatic.
[[nodiscard]] Layout layout_named(const std::string& name);

/// The layout that a shape suggests.
[[nodiscard]] Layout layout_for(const Shape& shape);

/// Whether an input with so many axes can have the layout.
[[nodiscard]] bool has_axes_of(Layout layout, std::size_t axes);

[[nodiscard]] bool has_channels_last(Layout layout);

/// The same axes with the channels at the other end, for a layout that has channels.
[[nodiscard]] std::optional<Layout> turned(Layout layout);
[[nodiscard]] Shape turned(Shape shape, bool from_last);

/// Moves the last axis to the front, and back.
[[nodiscard]] Array channels_first(const Array& array);
[[nodiscard]] Array channels_last(const Array& array);

/// The input as a person would see it, with the normalisation undone: 1 or 3 planes of values in [0, 1].
[[nodiscard]] Rows visible_planes(const Input& input);

/// Applies the preprocessing to an image, and returns it as (C, H, W).
[[nodiscard]] Array preprocess(Image image, const Preprocessing& steps, int channels);

[[nodiscard]] Input input_from_image(const Image& image, const std::string& name, Model& model,
                                     const InputOptions& options);

/// Whether the model takes inputs of this shape: by its stated shape, or else by trying it.
[[nodiscard]] bool accepts(Model& model, const Shape& shape);

/// How an array's axes relate to the model's input.
struct Arrangement {
  bool stack = false;
  Shape shape;  ///< of one input, as the model gets it
  Layout layout = Layout::kPlain;
  bool transposed = false;
  std::vector<std::string> notices{};
  std::vector<std::string> warnings{};
  std::optional<Preprocessing> preprocessing{};  ///< which the array is taken to have had
  bool is_preprocessing_given = false;           ///< by the user, who may expect it to be applied

  [[nodiscard]] Input input_of(Array item, const std::string& name) const;
};

[[nodiscard]] Arrangement arrange(const Shape& shape, Model& model, const InputOptions& options);

}  // namespace incompat::detail

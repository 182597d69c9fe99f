/// The shape in which one value for each feature is drawn.
#pragma once

#include "incompat/probe/features.hpp"
#include "inputs/geometry.hpp"

namespace incompat::detail {

class Canvas {
 public:
  enum class Kind : std::uint8_t {
    kRaster,    ///< rows × columns over the input's plane
    kSegments,  ///< a list, and a raster that says which feature each pixel shows
    kLines,     ///< one row for each signal
    kBars,
    kSeries,  ///< one row for each channel, along time
    kText,    ///< a list of words
  };

  /// Draws features that belong to no input, as those of an analysis of forms do.
  explicit Canvas(Index features);
  Canvas(const Input& input, const Features& features);

  [[nodiscard]] Kind kind() const { return kind_; }

  /// Lays the values out in rows. They are summed into blocks where a raster has more than `most_side` cells on a side,
  /// or a line more than `most_side`² cells.
  [[nodiscard]] Rows arrange(const Vector& values, Index most_side) const;

  /// For segments: the feature at each pixel of a reduced plane.
  [[nodiscard]] Rows owners(Index most_side) const;

  /// For a series: its values, one channel in each row, reduced to at most `most_steps` steps.
  [[nodiscard]] Rows signals(Index most_steps) const;

  /// For a volume: the slices that the plane shows, side by side.
  [[nodiscard]] const std::vector<Index>& slices() const { return slices_; }

  /// The size of the plane that a raster or segments lie over.
  [[nodiscard]] Index height() const { return height_; }
  [[nodiscard]] Index width() const { return width_; }

  /// The input as a PNG file of at most 448 pixels a side.
  [[nodiscard]] std::string picture() const;

 private:
  void choose_slices(const Geometry& volume);
  [[nodiscard]] Index pixel_at(const Geometry& geometry, Index y, Index x) const;
  [[nodiscard]] Rows along_time(const Vector& values, Index most_steps) const;

  const Input* input_ = nullptr;
  const Features* features_ = nullptr;
  Kind kind_ = Kind::kBars;
  Index rows_ = 1;
  Index columns_ = 1;
  Index height_ = 1;
  Index width_ = 1;
  std::vector<Index> slices_;
};

[[nodiscard]] std::vector<std::string> names_of_channels(const Input& input);

}  // namespace incompat::detail

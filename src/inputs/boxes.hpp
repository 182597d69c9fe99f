/// Tables of boxes, and the unit that boxes are in.
#pragma once

#include "incompat/inputs/input.hpp"

namespace incompat::detail {

inline constexpr Index kCorners = 4;

struct BoxTable {
  std::vector<std::string> names;  ///< of each region's input; empty if the regions are in the inputs' order
  std::vector<std::optional<Region>> regions;
};

/// Reads a table with a row for each box. A row with a name and no numbers says that the input has no region.
[[nodiscard]] BoxTable parse_boxes(std::string_view bytes, const std::string& encoding,
                                   const std::vector<InputSource>& inputs);

/// Whether the values are boxes in fractions of the image's sides. In pixels, they would cover one at most.
[[nodiscard]] bool are_fractions(const Array& boxes);

/// Whether the values are 0, 0, 1, 1, which is the whole image in fractions and one pixel otherwise.
[[nodiscard]] bool is_unit_box(const Array& boxes);

/// Moves the ends of 0, 0, 1, 1 inward by the least step, so that it reads as fractions and covers the same pixels.
void mark_as_fractions(Array& unit_box);

}  // namespace incompat::detail

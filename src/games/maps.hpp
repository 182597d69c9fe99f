#pragma once

#include <optional>

#include "incompat/probe/features.hpp"

namespace incompat::detail {

struct EntryMap {
  Vector values;
  bool from_pixels = false;
};

/// Returns a user's array as one value for each of the input's entries, if it has the shape of the input, of the input
/// with its channels at the other end, or of one plane. Axes of size 1 do not count.
[[nodiscard]] std::optional<EntryMap> as_entry_map(const Input& input, const Array& array);

/// Drops the axes of size 1.
[[nodiscard]] Shape squeezed(Shape shape);

/// About `count` compact, connected segments of similar colour (Achanta et al.'s SLIC): a label for each pixel.
[[nodiscard]] Array slic(const Input& input, Index count);

}  // namespace incompat::detail

#include "probe/removal.hpp"

#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

FeatureChoice FeatureChoice::parse(const std::string& text) {
  if (text.empty()) return {};
  if (text == "entries") return {.kind = Kind::kEntries};
  if (text == "pixels") return {.kind = Kind::kPixels};
  if (text.starts_with("grid:") || text.starts_with("slic:")) {
    const std::string size = text.substr(5);
    if (const auto cells = parse_grid(size); cells && text.starts_with("grid:")) {
      return {.kind = Kind::kGrid, .grid = *cells};
    }
    const Index count = parse_integer(size).value_or(0);
    require(count > 0, "'{}' needs positive whole numbers. Write grid:7, grid:4x6 or slic:50.", text);
    return {.kind = Kind::kSegments, .segments = count};
  }
  require(!extension_of(text).empty(),
          "'{}' is not a kind of features. Use grid:N, grid:RxC, pixels, entries, slic:N or a .npy label map.", text);
  return {.kind = Kind::kLabels, .labels = read_array(text), .file = text};
}

Features FeatureChoice::of(const Input& input) const {
  switch (kind) {
    case Kind::kUsual:
      return Geometry(input).is_image ? Features::grid(input, kUsualGrid) : Features::entries(input);
    case Kind::kEntries:
      return Features::entries(input);
    case Kind::kPixels:
      return Features::pixels(input);
    case Kind::kGrid:
      return Features::grid(input, grid);
    case Kind::kSegments:
      return Features::segments(input, segments);
    case Kind::kLabels:
      break;
  }
  const auto from_labels = [&] { return Features(input, labels); };
  return file.empty() ? from_labels() : concerning(file.string(), from_labels);
}

Removal Removal::parse(const ProbeOptions& options) {
  return {.features = options.labels ? FeatureChoice{.kind = FeatureChoice::Kind::kLabels, .labels = *options.labels}
                                     : FeatureChoice::parse(options.features),
          .baseline = options.baseline_values ? BaselineChoice{.values = *options.baseline_values}
                                              : BaselineChoice::parse(options.baseline)};
}

}  // namespace incompat::detail

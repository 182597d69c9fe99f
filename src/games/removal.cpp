#include "games/removal.hpp"

#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

namespace {

/// A series or a volume gets about as many features as an image's 7 × 7, so that the default draws and search suffice.
Features usual_features(const Input& input) {
  constexpr Index kUsualCount = 48;
  constexpr Grid kUsualCubes{4, 4};
  const Geometry geometry(input);
  if (geometry.is_series) return Features::windows(input, std::max<Index>(1, kUsualCount / geometry.channels), true);
  if (geometry.is_plain()) return Features::entries(input);
  return Features::grid(input, geometry.is_volume ? kUsualCubes : kUsualGrid);
}

}  // namespace

FeatureChoice FeatureChoice::parse(const std::string& text, const std::string& encoding) {
  if (text.empty()) return {};
  if (text == "entries") return {.kind = Kind::kEntries};
  if (text == "pixels") return {.kind = Kind::kPixels};
  if (text == "channels") return {.kind = Kind::kChannels};
  if (const std::string word = split(text, ':')[0]; word == "time" || word == "time_and_channels") {
    FeatureChoice choice{.kind = word == "time" ? Kind::kTime : Kind::kBoth};
    if (text != word) choice.windows = parse_integer(text.substr(word.size() + 1)).value_or(0);
    require(choice.windows != 0, "'{}' needs a number of windows. Write {}:12, or {} for one at each step.", text, word,
            word);
    return choice;
  }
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
          "'{}' is not a kind of features. Use grid:N, grid:RxC, pixels, entries, slic:N, time:N, channels, "
          "time_and_channels:N or a .npy label map.",
          text);
  return {.kind = Kind::kLabels, .labels = read_array(text, encoding), .file = text};
}

Features FeatureChoice::of(const Input& input) const {
  switch (kind) {
    case Kind::kUsual:
      return usual_features(input);
    case Kind::kTime:
    case Kind::kBoth:
      return Features::windows(input, windows.value_or(input.values.size()), kind == Kind::kBoth);
    case Kind::kChannels:
      return Features::windows(input, 1, true);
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

}  // namespace incompat::detail

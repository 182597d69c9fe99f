#include "probe/region.hpp"

#include "games/maps.hpp"
#include "inputs/geometry.hpp"
#include "inputs/regions.hpp"
#include "probe/state.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Returns 1 for each entry in the region. The region is tried as a mask first, so that a mask of four entries is never
/// taken for a box.
Vector entries_in(Probe& probe, Region region) {
  const Input& input = probe.input();
  const Features& features = probe.features();
  Array& given = region.values;
  require(given.values.allFinite(), "the region holds NaN or infinity. Use 0 outside it, and 1 inside.");
  const Shape shape = squeezed(given.shape);
  const bool has_flags = (given.values.array() == 0 || given.values.array() == 1).all();
  const bool may_be_boxes = shape.size() <= 2 && !shape.empty() && shape.back() == 4;
  std::optional<Array> pixels = region_on_pixels(input, region);
  const Array inside{given.shape, (given.values.array() != 0).cast<double>()};

  if (!pixels && !region.are_boxes) {
    const bool is_of_features = shape == squeezed(features.shape()) || shape == squeezed({features.count()});
    const auto of_entries = as_entry_map(input, inside);
    if (of_entries || (is_of_features && (has_flags || !may_be_boxes))) {
      require_plain_mask(given);
      return of_entries ? of_entries->values : features.to_entries(inside.values);
    }
    if (Geometry(input).is_image && has_flags && (shape == Shape{4} || shape == Shape{2, 2})) {
      return Features::grid(input, {2, 2}).to_entries(inside.values);  // the quadrants of a mosaic
    }
    region.are_boxes = may_be_boxes;
    pixels = region_on_pixels(input, region);
  }
  const auto map = pixels ? as_entry_map(input, *pixels) : std::nullopt;
  if (!map) {
    refuse(
        "the region has shape {}. Give a mask for each of the {} features, or like the input, {}{}; or for an image, "
        "boxes as rows of x1, y1, x2, y2.",
        shape_text(given.shape), features.count(), shape_text(input.shape),
        input.source_size.empty() ? "" : fmt::format(", or like its file, {}", shape_text(input.source_size)));
  }
  return map->values;
}

}  // namespace

const Vector& region_of(const Probe& probe) { return probe.state().family->region; }

Vector shares_in(Probe& probe, const Region& region) { return probe.features().mean(entries_in(probe, region)); }

Vector shares_near(Probe& probe, const Region& region, double distance) {
  const Geometry geometry(probe.input());
  const Rows inside = geometry.planes(entries_in(probe, region))
                          .colwise()
                          .maxCoeff()
                          .reshaped<Eigen::RowMajor>(geometry.height, geometry.width);
  Rows near = inside;
  const auto reach = static_cast<Index>(distance);
  for (Index down = -std::min(reach, inside.rows() - 1); down <= std::min(reach, inside.rows() - 1); ++down) {
    for (Index across = -std::min(reach, inside.cols() - 1); across <= std::min(reach, inside.cols() - 1); ++across) {
      if (std::hypot(down, across) > distance) continue;
      const Index rows = inside.rows() - std::abs(down);
      const Index columns = inside.cols() - std::abs(across);
      auto moved = near.block(std::max<Index>(0, down), std::max<Index>(0, across), rows, columns);
      moved = moved.cwiseMax(inside.block(std::max<Index>(0, -down), std::max<Index>(0, -across), rows, columns));
    }
  }
  return probe.features().mean(geometry.to_entries(near.reshaped<Eigen::RowMajor>()));
}

}  // namespace incompat::detail

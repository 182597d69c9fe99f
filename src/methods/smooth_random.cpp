// A control that is as smooth as a typical map. Scattered removals harm a model more than compact ones, so beating
// white noise on a score may show only that a map is smooth.
#include <numbers>

#include "methods/built_in.hpp"
#include "methods/defaults.hpp"

namespace incompat::detail {
namespace {

/// A typical map has this many cells along each axis.
constexpr double kCellsPerAxis = 7;

/// With shorter cells, the field on a short sentence or a tiny image would be white noise.
constexpr double kShortestCell = 2;

/// Gaussian bumps of this width, in cells, give points one cell apart a correlation of 1/4. A map of independent cells
/// has that after bilinear upsampling.
constexpr double kBumpWidth = 0.425;

/// The bumps stand half a cell apart, and go on for one cell beyond each border.
constexpr Index kBumps = 2 * (static_cast<Index>(kCellsPerAxis) + 2) + 1;

/// Returns each bump's weight at a position along an axis. Their squares sum to 1, so the field has the same variance
/// everywhere, and favours neither the borders nor the centre.
Vector bump_weights(Index position, Index length) {
  const double cell = std::max(kShortestCell, static_cast<double>(length) / kCellsPerAxis);
  const double place = (static_cast<double>(position) + 0.5) / cell;
  const Eigen::ArrayXd distances = (Eigen::ArrayXd::LinSpaced(kBumps, -1, kCellsPerAxis + 1) - place) / kBumpWidth;
  return (-0.5 * distances.square()).exp().matrix().normalized();
}

/// Returns a Gaussian field over slices, rows and columns, mapped so that each value is uniform on (0, 1).
Vector smooth_field(Random& random, Index slices, Index rows, Index columns) {
  const Matrix heights = random.normals(kBumps * kBumps * kBumps).reshaped(kBumps * kBumps, kBumps);
  Matrix of_lines(slices * rows, kBumps);
  for (Index z = 0; z < slices; ++z) {
    const Matrix of_slice = (heights * bump_weights(z, slices)).reshaped(kBumps, kBumps);
    for (Index y = 0; y < rows; ++y) of_lines.row(z * rows + y) = bump_weights(y, rows).transpose() * of_slice;
  }
  Matrix field(columns, slices * rows);
  for (Index x = 0; x < columns; ++x) field.row(x) = of_lines * bump_weights(x, columns);
  return field.reshaped().unaryExpr([](double value) { return std::erfc(-value / std::numbers::sqrt2) / 2; });
}

Attribution run_smooth_random(Probe& probe, Options& options) {
  const Features& features = probe.features();
  if (!have_neighbours(probe)) {
    probe.notice("These features have no neighbours, so smooth_random gives the values of random.");
    MethodChoice plain = with_defaults(built_in(random_method()));
    plain.options.set("seed", options.value("seed"));
    return plain.entry->run(probe, plain.options);
  }
  Random random(stream_for(probe, options), 0);
  if (probe.input().layout == Layout::kTokens || probe.game().answer()) {
    const Vector of_words = smooth_field(random, 1, 1, features.count());
    return {of_words, {features.shape(), of_words}};
  }
  // The channels of a series are separate signals. Those of an image or a volume show the same place.
  const Geometry geometry(probe.input());
  const bool is_by_channel = geometry.is_series && (features.kind() == Features::Kind::kTimeAndChannels ||
                                                    features.kind() == Features::Kind::kEntries);
  Rows planes(geometry.channels, geometry.pixels());
  for (Index channel = 0; channel < geometry.channels; ++channel) {
    if (channel == 0 || is_by_channel) {
      planes.row(channel) = smooth_field(random, geometry.depth, geometry.height / geometry.depth, geometry.width);
    } else {
      planes.row(channel) = planes.row(0);
    }
  }
  return averaged(probe, geometry.from_planes(planes));
}

}  // namespace

bool have_neighbours(const Probe& probe) {
  if (probe.game().answer()) return true;
  const Features& features = probe.features();
  const bool are_whole_channels = features.kind() == Features::Kind::kChannels ||
                                  (features.kind() == Features::Kind::kTimeAndChannels && features.shape().back() == 1);
  return probe.abilities().entries && !Geometry(probe.input()).is_plain() && !are_whole_channels;
}

Method smooth_random_method() {
  return {.about = {"smooth_random", "a control: noise that is as smooth as a 7x7 map", {seed_option()}},
          .is_control = true,
          .by_default = true,
          .run = run_smooth_random};
}

}  // namespace incompat::detail

#include "probe/noise.hpp"

#include "inputs/columns.hpp"
#include "inputs/geometry.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Constant values have no range, so their size takes its place, or 1 if they are 0.
double range_of(const Vector& values) {
  if (const double range = range_among(values); range > 0) return range;
  return values.size() > 0 && std::abs(values[0]) > 0 ? std::abs(values[0]) : 1;
}

Vector ranges_of_signals(const Input& input) {
  const Geometry geometry(input);
  Rows signals = geometry.planes(input.values);
  for (auto row : signals.rowwise()) row.setConstant(range_of(row));
  return geometry.from_planes(signals);
}

}  // namespace

Vector noise_units(Probe& probe, NoiseUnit usual) {
  const Input& input = probe.input();
  Vector units = input.column_spreads;
  if (units.size() == 0 && usual == NoiseUnit::kRange && (input.layout == Layout::kCt || input.layout == Layout::kTc)) {
    units = ranges_of_signals(input);
  }
  if (units.size() == 0) {
    Vector quantities = input.values;
    quantities(input.discrete).setConstant(NAN);
    units = Vector::Constant(quantities.size(), usual == NoiseUnit::kRange ? range_of(quantities) : 1);
    if (input.shape.size() == 1 && seems_of_unlike_scale(quantities)) {
      probe.notice(
          phrase("The noise has one size for all entries, which seem to be of unlike scale. Give several rows, "
                 "or a [[background]], so that each column gets noise by its own spread.")
              .text(probe.options().spelling),
          Severity::kWarning);
    }
  }
  units(input.discrete).setZero();
  return units;
}

}  // namespace incompat::detail

// Occlusion (Zeiler and Fergus, 2014), of one cell at a time or with a sliding patch.
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

/// The sliding patch's positions along one axis. The last may hang over the border, so that every pixel is covered.
struct Windows {
  Windows(Index length, const Options& options)
      : side(length),
        size(std::min(length, options.count("patch"))),
        stride(options.is("stride", "auto") ? size : options.count("stride")),
        count((side - size + stride - 1) / stride + 1) {
    require(stride <= size || size == side, "occlusion: a stride above the patch would skip pixels. Use at most {}.",
            size);
  }

  [[nodiscard]] Index start(Index i) const { return i * stride; }
  [[nodiscard]] Index length(Index i) const { return std::min(size, side - start(i)); }

  Index side;
  Index size;
  Index stride;
  Index count;
};

/// Returns f(x) minus each output, or zeros if all those differences are within rounding.
Vector drops_to(Probe& probe, const Options& options, const Vector& outputs) {
  if (outputs_are_flat(probe, options.name(), outputs, probe.value())) return Vector::Zero(outputs.size());
  return probe.value() - outputs.array();
}

Attribution occlude_with_patch(Probe& probe, const Options& options) {
  const Geometry geometry(probe.input());
  require(!geometry.is_volume, "occlusion: a patch cannot slide through a volume. Use :grid=N for cubes.");
  const Features pixels = Features::pixels(probe.input());
  const Windows down(geometry.height, options);
  const Windows across(geometry.width, options);
  Rows drops = Rows::Zero(geometry.height, geometry.width);
  Rows drops_per_entry = drops;
  Rows coverage = drops;
  Rows outputs(down.count, across.count);
  for (Index i = 0; i < down.count; ++i) {
    BitRows removed(across.count, geometry.pixels());
    for (Index j = 0; j < across.count; ++j) {
      for (Index y = down.start(i); y < down.start(i) + down.length(i); ++y) {
        for (Index x = 0; x < across.length(j); ++x) removed.set(j, y * geometry.width + across.start(j) + x);
      }
    }
    outputs.row(i) = probe.values(removed.flipped(), pixels);
  }
  const Vector window_drops = drops_to(probe, options, outputs.reshaped<Eigen::RowMajor>());
  for (Index i = 0; i < down.count; ++i) {
    for (Index j = 0; j < across.count; ++j) {
      const auto window = [&](Rows& plane) {
        return plane.block(down.start(i), across.start(j), down.length(i), across.length(j)).array();
      };
      const double drop = window_drops[i * across.count + j];
      window(drops) += drop;
      window(drops_per_entry) += drop / static_cast<double>(window(coverage).size() * geometry.channels);
      window(coverage) += 1;
    }
  }
  if (options.is("overlaps", "sum")) coverage.setOnes();
  const auto to_entries = [&](const Rows& plane) {
    return geometry.to_entries(plane.cwiseQuotient(coverage).reshaped<Eigen::RowMajor>());
  };
  return {probe.features().sum(to_entries(drops_per_entry)), {probe.input().shape, to_entries(drops)}};
}

Attribution run_occlusion(Probe& probe, Options& options) {
  if (!options.is("patch", "off")) return occlude_with_patch(probe, options);
  require(options.is("stride", "auto"), "occlusion: a stride needs a patch, as in occlusion:patch=32:stride=16.");
  const Cells cells(probe, options);
  Vector outputs(cells.count());
  constexpr Index kMasksPerCall = 4096;
  for (Index first = 0; first < cells.count(); first += kMasksPerCall) {
    BitRows removed(std::min(kMasksPerCall, cells.count() - first), cells.count());
    for (Index i = 0; i < removed.rows(); ++i) removed.set(i, first + i);
    outputs.segment(first, removed.rows()) = probe.values(removed.flipped(), cells.features());
  }
  const Vector drops = drops_to(probe, options, outputs);
  Attribution result = cells.attribution(drops);
  result.raw = {probe.input().shape, cells.features().to_entries(drops)};
  return result;
}

double work_of_occlusion(const Probe& probe, const Options& options) {
  if (options.is("patch", "off")) return static_cast<double>(Cells(probe, options).count());
  const Geometry geometry(probe.input());
  return static_cast<double>(Windows(geometry.height, options).count * Windows(geometry.width, options).count);
}

}  // namespace

Method occlusion_method() {
  return {.about = {.name = "occlusion",
                    .summary = "the drop in output when one cell, or a sliding patch, goes to the baseline",
                    .options =
                        Cells::options({count_option("patch", "off", "the side of a sliding patch, in pixels"),
                                        count_option("stride", "auto", "its step; auto is the patch"),
                                        word_option("overlaps", {"mean", "sum"}, "how overlapping patches combine")})},
          .by_default = true,
          .work = work_of_occlusion,
          .run = run_occlusion,
          .values_are_effects = true};
}

}  // namespace incompat::detail

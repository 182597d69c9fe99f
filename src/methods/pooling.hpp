/// Converts maps between resolutions: entries, pixels, cells and the run's features.
#pragma once

#include "incompat/attribution/method.hpp"

namespace incompat::detail {

/// How a map's values within one feature become that feature's value.
enum class Pooling : std::uint8_t { kSum, kMean, kAbsolute };

/// These convert from and to the names "sum", "mean" and "abs".
[[nodiscard]] Pooling pooling_named(const std::string& name);
[[nodiscard]] std::string name_of(Pooling pooling);

/// Pools a user's map, which has a value for each feature, pixel or entry, and perhaps for each class.
[[nodiscard]] Vector pooled(const Probe& probe, const Array& map, Pooling how = Pooling::kSum);

/// These pool a method's own map, by sum or by mean, and keep it as the attribution's raw map.
[[nodiscard]] Attribution summed(const Probe& probe, Vector of_entries);
[[nodiscard]] Attribution averaged(const Probe& probe, Vector of_entries);
[[nodiscard]] Attribution averaged_pixels(const Probe& probe, const Rows& plane);

/// Spreads each value evenly over the entries of its feature in `from`, and sums those over the features of `to`.
[[nodiscard]] inline Vector regrouped(const Vector& values, const Features& from, const Features& to) {
  return to.sum(from.to_entries(values.cwiseQuotient(from.sizes())));
}

/// Returns the attribution as an image, if the features or the input lie in a plane.
[[nodiscard]] std::optional<Rows> plane_of(const Probe& probe, const Vector& attribution);

/// Returns the matrix that resamples `from` values to `to` values, with pixel centres aligned. `filter` is bilinear,
/// bicubic or nearest.
[[nodiscard]] Matrix upsampling(Index from, Index to, std::string_view filter);

}  // namespace incompat::detail

#include "methods/pooling.hpp"

#include <algorithm>
#include <array>

#include "games/maps.hpp"
#include "incompat/attribution/explain.hpp"
#include "inputs/columns.hpp"
#include "inputs/geometry.hpp"
#include "io/npy.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {
namespace {

constexpr std::array<std::string_view, 3> kPoolingNames{"sum", "mean", "abs"};

bool has_value_per_feature(const Probe& probe, const Array& map) {
  const Features& features = probe.features();
  const Shape shape = squeezed(map.shape);
  if (shape.size() <= 1) return map.values.size() == features.count();
  // In a square series, the features and the entries can have the same shape with the axes swapped. A map of that shape
  // is read as entries.
  const bool is_like_input = Geometry(probe.input()).is_series && shape == squeezed(probe.input().shape);
  return features.kind() != Features::Kind::kEntries && shape == squeezed(features.shape()) && !is_like_input;
}

bool fits(const Probe& probe, const Array& map) {
  return has_value_per_feature(probe, map) || as_entry_map(probe.input(), map).has_value();
}

/// Puts the map's named columns in the input's order. If there is a map for each class, it keeps the target's.
Array aligned_with_input(const Probe& probe, Array map) {
  match_columns(map, probe.input().entry_names, "the attribution");
  if (probe.classes() < 2 || fits(probe, map)) return map;
  const Shape shape = squeezed(map.shape);
  if (shape.size() < 2) return map;
  const Index target = probe.target().index;
  std::optional<Array> from_last;
  std::optional<Array> from_first;
  if (shape.back() == probe.classes()) {
    from_last = Array{{shape.begin(), shape.end() - 1},
                      map.values(Eigen::seq(target, Eigen::placeholders::last, shape.back()))};
  }
  if (shape.front() == probe.classes()) from_first = item_of({shape, map.values}, target);
  const bool last_fits = from_last && fits(probe, *from_last);
  const bool first_fits = from_first && fits(probe, *from_first);
  if (!last_fits && !first_fits) return map;
  require(!last_fits || !first_fits || from_last->values == from_first->values,
          "the attribution has shape {}, so its classes could lie along its first axis or its last. Give the target's "
          "map alone.",
          shape_text(map.shape));
  // Copies of a probe share its notices.
  Probe(probe).notice(
      fmt::format("An attribution of shape {} has a map for each class along its {} axis, and the target's is taken.",
                  shape_text(map.shape), last_fits ? "last" : "first"),
      Severity::kNote);
  return last_fits ? *from_last : *from_first;
}

}  // namespace

Pooling pooling_named(const std::string& name) {
  const auto* found = std::ranges::find(kPoolingNames, name);
  require(found != kPoolingNames.end(), "'{}' is not a way to pool. Use sum, mean or abs.", name);
  return static_cast<Pooling>(found - kPoolingNames.begin());
}

std::string name_of(Pooling pooling) { return std::string(kPoolingNames.at(static_cast<std::size_t>(pooling))); }

Vector pooled(const Probe& probe, const Array& given, Pooling how) {
  Array map = aligned_with_input(probe, given);
  require(map.values.allFinite(), "the attribution holds NaN or infinity. Replace those values.");
  if (how == Pooling::kAbsolute) map.values = map.values.cwiseAbs();
  const Features& features = probe.features();
  if (has_value_per_feature(probe, map)) return map.values;

  const auto entries = as_entry_map(probe.input(), map);
  if (!entries) {
    refuse(
        "the attribution has shape {}. It needs a value for each of the {} features, for each pixel, or for each entry "
        "of the input, {}. Check [[features]].",
        shape_text(map.shape), features.count(), shape_text(probe.input().shape));
  }
  if (how == Pooling::kMean) return features.mean(entries->values);
  // A pixel's value was copied to each of its channels, and must count once.
  const double copies = entries->from_pixels ? static_cast<double>(Geometry(probe.input()).channels) : 1;
  return features.sum(entries->values) / copies;
}

Attribution summed(const Probe& probe, Vector of_entries) {
  Vector values = probe.features().sum(of_entries);
  return {std::move(values), {probe.input().shape, std::move(of_entries)}};
}

Attribution averaged(const Probe& probe, Vector of_entries) {
  Attribution result = summed(probe, std::move(of_entries));
  result.values.array() /= probe.features().sizes().array();
  return result;
}

Attribution averaged_pixels(const Probe& probe, const Rows& plane) {
  Array raw = Array::of_matrix(plane);
  return {probe.features().mean(Geometry(probe.input()).to_entries(raw.values)), std::move(raw)};
}

std::optional<Rows> plane_of(const Probe& probe, const Vector& attribution) {
  const Features& features = probe.features();
  const Geometry geometry(probe.input());
  if (geometry.is_series || geometry.is_volume || geometry.height == 1) return std::nullopt;
  if (features.shape().size() == 2)
    return attribution.reshaped<Eigen::RowMajor>(features.shape()[0], features.shape()[1]);
  const Vector of_pixels = regrouped(attribution, features, Features::pixels(probe.input()));
  return of_pixels.reshaped<Eigen::RowMajor>(geometry.height, geometry.width);
}

Matrix upsampling(Index from, Index to, std::string_view filter) {
  Matrix weights = Matrix::Zero(to, from);
  for (Index i = 0; i < to; ++i) {
    const double position = (static_cast<double>(i) + 0.5) * static_cast<double>(from) / static_cast<double>(to);
    if (filter == "nearest") {
      weights(i, static_cast<Index>(position)) = 1;
      continue;
    }
    for (Index j = 0; j < from; ++j) {
      const double distance = position - 0.5 - static_cast<double>(j);
      weights(i, j) = filter == "bilinear" ? std::max(0.0, 1 - std::abs(distance)) : cubic_weight(distance);
    }
    weights.row(i) /= weights.row(i).sum();
  }
  return weights;
}

}  // namespace detail

Vector pool(const Probe& probe, const Array& map, const std::string& how) {
  return detail::pooled(probe, map, detail::pooling_named(how));
}

}  // namespace incompat

#include "attribution/pooling.hpp"

#include <algorithm>
#include <array>

#include "incompat/attribution/explain.hpp"
#include "inputs/geometry.hpp"
#include "probe/maps.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {

constexpr std::array<std::string_view, 3> kPoolingNames{"sum", "mean", "abs"};

Pooling pooling_named(const std::string& name) {
  const auto* found = std::ranges::find(kPoolingNames, name);
  require(found != kPoolingNames.end(), "'{}' is not a way to pool. Use sum, mean or abs.", name);
  return static_cast<Pooling>(found - kPoolingNames.begin());
}

std::string name_of(Pooling pooling) { return std::string(kPoolingNames.at(static_cast<std::size_t>(pooling))); }

Vector pooled(const Probe& probe, const Array& map, Pooling how) {
  require(map.values.allFinite(), "the attribution holds NaN or infinity. Replace those values.");
  const auto signed_or_not = [&](const Vector& values) -> Vector {
    return how == Pooling::kAbsolute ? values.cwiseAbs() : values;
  };
  const Features& features = probe.features();
  const bool is_list = squeezed(map.shape).size() <= 1 && map.values.size() == features.count();
  const bool has_their_shape =
      features.kind() != Features::Kind::kEntries && squeezed(map.shape) == squeezed(features.shape());
  if (is_list || has_their_shape) return signed_or_not(map.values);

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
  return features.sum(signed_or_not(entries->values)) / copies;
}

}  // namespace detail

Vector pool(const Probe& probe, const Array& map, const std::string& how) {
  return detail::pooled(probe, map, detail::pooling_named(how));
}

}  // namespace incompat

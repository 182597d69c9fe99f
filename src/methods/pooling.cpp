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

bool is_of_features(const Probe& probe, const Array& map) {
  const Features& features = probe.features();
  const Shape shape = squeezed(map.shape);
  if (shape.size() <= 1) return map.values.size() == features.count();
  // A square series may have its features in one order and its entries in the other. A map goes by the entries.
  const bool is_like_input = Geometry(probe.input()).is_series && shape == squeezed(probe.input().shape);
  return features.kind() != Features::Kind::kEntries && shape == squeezed(features.shape()) && !is_like_input;
}

bool fits(const Probe& probe, const Array& map) {
  return is_of_features(probe, map) || as_entry_map(probe.input(), map).has_value();
}

}  // namespace

Pooling pooling_named(const std::string& name) {
  const auto* found = std::ranges::find(kPoolingNames, name);
  require(found != kPoolingNames.end(), "'{}' is not a way to pool. Use sum, mean or abs.", name);
  return static_cast<Pooling>(found - kPoolingNames.begin());
}

std::string name_of(Pooling pooling) { return std::string(kPoolingNames.at(static_cast<std::size_t>(pooling))); }

namespace {

/// With its columns in the input's order, and without the maps of other classes.
Array in_terms_of(const Probe& probe, Array map) {
  // Copies of a probe share its notices.
  if (const auto doubt = match_columns(map, probe.input().entry_names, "An attribution")) {
    Probe(probe).notice(*doubt, Severity::kWarning);
  }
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
  Probe(probe).notice(
      fmt::format("An attribution of shape {} has a map for each class along its {} axis{}, and the target's is taken.",
                  shape_text(map.shape), last_fits ? "last" : "first",
                  last_fits && first_fits ? ", or else its first" : ""),
      last_fits && first_fits ? Severity::kWarning : Severity::kNote);
  return last_fits ? *from_last : *from_first;
}

}  // namespace

Vector pooled(const Probe& probe, const Array& given, Pooling how) {
  const Array map = in_terms_of(probe, given);
  require(map.values.allFinite(), "the attribution holds NaN or infinity. Replace those values.");
  const auto signed_or_not = [&](const Vector& values) -> Vector {
    return how == Pooling::kAbsolute ? values.cwiseAbs() : values;
  };
  const Features& features = probe.features();
  if (is_of_features(probe, map)) return signed_or_not(map.values);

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

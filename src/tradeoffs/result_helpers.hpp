/// What `Tradeoffs` and a study's results have in common: bands of modes, and look-up by name.
#pragma once

#include <algorithm>

#include "incompat/tradeoffs/results.hpp"
#include "support/require.hpp"

namespace incompat::detail {

/// Distinct eigenvalues make a band each, and d pictures of d values would swamp a report. Past this many bands, only
/// those that contribute at least 1 / kMostPictured of the index get a picture.
inline constexpr Index kMostPictured = 64;

[[nodiscard]] std::vector<BandResult> bands_of(const Finding& finding);

/// Returns the item with the wanted name, or refuses and lists the names that there are.
template <class Item>
const Item& find_named(const std::vector<Item>& items, const std::string Item::* name, std::string_view wanted,
                       std::string_view kind) {
  const auto found = std::ranges::find(items, wanted, name);
  if (found != items.end()) return *found;
  std::vector<std::string> names;
  for (const Item& item : items) names.push_back(item.*name);
  require(!names.empty(), "there is no {} '{}'. The result has none.", kind, wanted);
  refuse("there is no {} '{}'. Use one of: {}.", kind, wanted, fmt::join(names, ", "));
}

[[nodiscard]] const Tradeoff& find_pair(const std::vector<Tradeoff>& pairs, std::string_view one,
                                        std::string_view other);

}  // namespace incompat::detail

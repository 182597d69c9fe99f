/// Finding results by name, for `Tradeoffs` and for a study's results.
#pragma once

#include <algorithm>

#include "incompat/tradeoffs/results.hpp"
#include "support/require.hpp"

namespace incompat::detail {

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

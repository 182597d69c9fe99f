#include "tradeoffs/lookup.hpp"

namespace incompat {

const Tradeoff& detail::find_pair(const std::vector<Tradeoff>& pairs, std::string_view one, std::string_view other) {
  for (const Tradeoff& found : pairs) {
    if (std::ranges::is_permutation(found.scores, std::array{one, other})) return found;
  }
  require(!pairs.empty(), "there is no trade-off between {} and {}. The result has none.", one, other);
  std::vector<std::string> names;
  for (const Tradeoff& pair : pairs) {
    for (const std::string& name : pair.scores) {
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
  }
  refuse("there is no trade-off between {} and {}. Name two of: {}.", one, other, fmt::join(names, ", "));
}

std::string to_string(Outcome outcome) {
  constexpr std::array kWords{"conflict",  "apparent conflict", "compatible",
                              "no signal", "too few draws",     "no frontier"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

const Ceiling& Tradeoffs::ceiling(std::string_view wanted) const {
  return detail::find_named(ceilings, &Ceiling::score, wanted, "ceiling of");
}

const Tradeoff& Tradeoffs::tradeoff(std::string_view one, std::string_view other) const {
  return detail::find_pair(pairs, one, other);
}

}  // namespace incompat

#include "incompat/study/results.hpp"

#include <algorithm>

#include "support/require.hpp"

namespace incompat {
namespace {

template <class Item>
const Item& named(const std::vector<Item>& items, const std::string Item::* name, std::string_view wanted,
                  std::string_view kind) {
  const auto found = std::ranges::find(items, wanted, name);
  if (found != items.end()) return *found;
  std::vector<std::string> names;
  for (const Item& item : items) names.push_back(item.*name);
  detail::refuse("there is no {} '{}'. Use one of: {}.", kind, wanted, fmt::join(names, ", "));
}

std::optional<double> corrected_ratio(const PairIndices& pair, double plain, const std::optional<Estimate>& estimate) {
  if (pair.underdetermined || (pair.estimate && !estimate)) return std::nullopt;
  return estimate ? estimate->value : plain;
}

}  // namespace

std::optional<double> PairIndices::corrected_relative_index() const {
  return corrected_ratio(*this, relative_index, relative_estimate);
}

std::optional<double> PairIndices::corrected_pattern_index() const {
  return corrected_ratio(*this, pattern_index, pattern_estimate);
}

const MethodScore& MethodResult::score(std::string_view wanted) const {
  return named(scores, &MethodScore::name, wanted, "metric or score");
}

const MetricResult& InputResult::metric(std::string_view wanted) const {
  return named(metrics, &MetricResult::name, wanted, "metric");
}

const MethodResult& InputResult::method(std::string_view wanted) const {
  return named(methods, &MethodResult::name, wanted, "method");
}

const Ranking& InputResult::ranking(std::string_view wanted) const {
  return named(rankings, &Ranking::metric, wanted, "ranking on");
}

std::string to_string(Outcome outcome) {
  constexpr std::array kWords{"conflict",  "apparent conflict", "compatible",
                              "no signal", "too few draws",     "no frontier"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

std::string name_of_best(const std::vector<std::string>& scores) {
  return fmt::format("best-{}", fmt::join(scores, "+"));
}

const Ceiling& InputResult::ceiling(std::string_view wanted) const {
  return named(ceilings, &Ceiling::score, wanted, "ceiling of");
}

const Tradeoff& InputResult::tradeoff(std::string_view one, std::string_view other) const {
  for (const Tradeoff& found : tradeoffs) {
    if (std::ranges::is_permutation(found.scores, std::array{one, other})) return found;
  }
  detail::refuse("there is no trade-off between {} and {}. Name two of the report's scores.", one, other);
}

const PairResult& InputResult::pair(std::string_view one, std::string_view other) const {
  const std::string& first = metric(one).name;
  const std::string& second = metric(other).name;
  for (const PairResult& found : pairs) {
    if (std::minmax(found.first, found.second) == std::minmax(first, second)) return found;
  }
  detail::refuse("there is no pair of {} and {}. Name two metrics of a report that compares them.", one, other);
}

}  // namespace incompat

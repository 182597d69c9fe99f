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

const PairResult& InputResult::pair(std::string_view one, std::string_view other) const {
  const std::string& first = metric(one).name;
  const std::string& second = metric(other).name;
  for (const PairResult& found : pairs) {
    if (std::minmax(found.first, found.second) == std::minmax(first, second)) return found;
  }
  detail::refuse("there is no pair of {} and {}. Name two metrics of a report that compares them.", one, other);
}

}  // namespace incompat

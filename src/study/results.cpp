#include "incompat/study/results.hpp"

#include <algorithm>

#include "tradeoffs/result_helpers.hpp"

namespace incompat {
namespace {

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
  return detail::find_named(scores, &MethodScore::name, wanted, "metric or score");
}

const MetricResult& InputResult::metric(std::string_view wanted) const {
  return detail::find_named(metrics, &MetricResult::name, wanted, "metric");
}

const MethodResult& InputResult::method(std::string_view wanted) const {
  return detail::find_named(methods, &MethodResult::name, wanted, "method");
}

const Ranking& InputResult::ranking(std::string_view wanted) const {
  return detail::find_named(rankings, &Ranking::metric, wanted, "ranking on");
}

std::string name_of_best(const std::vector<std::string>& scores) {
  return fmt::format("best-{}", fmt::join(scores, "+"));
}

const Ceiling& InputResult::ceiling(std::string_view wanted) const {
  return detail::find_named(ceilings, &Ceiling::score, wanted, "ceiling of");
}

const Tradeoff& InputResult::tradeoff(std::string_view one, std::string_view other) const {
  return detail::find_pair(tradeoffs, one, other);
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

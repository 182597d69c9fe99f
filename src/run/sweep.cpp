#include "run/sweep.hpp"

#include <set>

#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

bool sets_rate(const MetricChoice& metric, const std::string& option) {
  return option == "p" && metric.entry->set_rate;
}

bool has_option(const MetricChoice& metric, const std::string& option) {
  return sets_rate(metric, option) || metric.options.has(option);
}

/// Returns whether the user fixed this option in the metric's text, directly or through an alternative (as k is to p).
bool is_fixed(const MetricChoice& metric, const std::string& option) {
  for (const Option& head : metric.options.table()) {
    std::vector<std::string> alternatives = head.replaced_by;
    alternatives.push_back(head.name);
    const auto is_named = [&](const std::string& alternative) {
      return metric.options.is_named(alternative) && (alternative == option || !metric.options.is(alternative, "off"));
    };
    if (std::ranges::count(alternatives, option) > 0 && std::ranges::any_of(alternatives, is_named)) return true;
  }
  return false;
}

const Option& declared(const MetricChoice& metric, const std::string& option) {
  return *std::ranges::find(metric.options.table(), option, &Option::name);
}

MetricChoice at_value(MetricChoice metric, const std::string& option, const std::string& value,
                      const Registry& registry) {
  if (sets_rate(metric, option)) {
    metric.entry->set_rate(metric.options, parse_value(value, Option::Type::kNumber));
  } else {
    metric.options.set(option, parse_value(value, declared(metric, option).type));
    registry.resolve_references(metric.options);
  }
  return metric;
}

/// Returns whether the option is a file or a text that is still "off", so that the metric cannot run as it is.
bool lacks_default(const MetricChoice& metric, const std::string& option) {
  if (!metric.options.has(option) || !metric.options.is(option, "off")) return false;
  const Option::Type type = declared(metric, option).type;
  return type == Option::Type::kFile || type == Option::Type::kText;
}

[[noreturn]] void refuse_option(const std::string& option, const std::vector<MetricChoice>& metrics) {
  require(option != "p",
          "a sweep over p needs a metric with a removal rate. Add deletion_infidelity or insertion_infidelity.");
  std::set<std::string> known{"grid"};
  for (const MetricChoice& metric : metrics) {
    for (const Option& one : metric.options.table()) known.insert(one.name);
  }
  refuse("'{}' is not a sweep, since none of the metrics has that option. Sweep one of: {}.", printable(option),
         fmt::join(known, ", "));
}

}  // namespace

Sweep parse_sweep(const std::string& text, const Registry& registry, std::vector<MetricChoice>& metrics) {
  if (text.empty()) return {};
  const std::size_t equals = text.find('=');
  require(equals != std::string::npos,
          "'{}' is not a sweep. Write an option of a metric with its values, as in p=0.1,0.2,0.5; or grid=4,7,14.",
          text);
  Sweep sweep{.setting = std::string(trim(text.substr(0, equals)))};
  const std::string& option = sweep.setting;
  for (const std::string& item : split(text.substr(equals + 1), ',')) sweep.steps.push_back({std::string(trim(item))});

  if (option == "grid") {
    for (Sweep::Step& step : sweep.steps) {
      step.grid = parse_grid(step.value);
      require(step.grid.has_value(), "'{}' is not a grid. Write N or RxC.", step.value);
    }
    return sweep;
  }
  if (std::ranges::none_of(metrics, [&](const MetricChoice& metric) { return has_option(metric, option); })) {
    refuse_option(option, metrics);
  }
  for (MetricChoice& metric : metrics) {
    if (!has_option(metric, option)) continue;
    if (is_fixed(metric, option)) {
      sweep.held.push_back(metric.label);
      continue;
    }
    for (Sweep::Step& step : sweep.steps)
      step.moved.emplace(metric.label, at_value(metric, option, step.value, registry));
    if (lacks_default(metric, option)) metric = sweep.steps.front().moved.at(metric.label);
  }
  return sweep;
}

}  // namespace incompat::detail

#include "run/request.hpp"

#include <set>

#include "methods/defaults.hpp"
#include "orders/solver.hpp"
#include "probe/readout.hpp"
#include "study/study.hpp"
#include "support/limits.hpp"
#include "support/options.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

void require_distinct(const std::vector<std::string>& names, std::string_view kind, std::string_view remedy) {
  std::set<std::string> seen;
  for (const std::string& name : names) {
    require(!name.empty(), "one of the {} has no name. Give it one.", kind);
    require(seen.insert(name).second, "two {} are named '{}'. {}", kind, name, remedy);
  }
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void require_weights(const std::map<std::string, double>& weights, const std::vector<std::string>& metrics) {
  double total = 0;
  for (const auto& [name, weight] : weights) {
    require(contains(metrics, name), "'{}' has a weight, but is not one of the metrics. Use one of: {}.", name,
            fmt::join(metrics, ", "));
    require(weight >= 0 && std::isfinite(weight), "the weight of {} must be finite and not negative.", name);
    total += weight;
  }
  require(weights.empty() || total > 0, "at least one weight must be positive.");
}

/// Returns the names that a report reserves for its own attributions. A pair's scores may come in either order.
std::set<std::string> names_of_takeaways(const Names& names) {
  std::set<std::string> taken{kJointName, kMixtureName, name_of_best(names.scores)};
  for (const std::string& metric : names.metrics) taken.insert(name_of_optimum(metric));
  for (const std::string& first : names.scores) {
    taken.insert(name_of_best({first}));
    for (const std::string& second : names.scores) taken.insert(name_of_best({first, second}));
  }
  return taken;
}

std::map<std::string, std::string> renames_for_clashes(const Names& names) {
  const std::set<std::string> reserved = names_of_takeaways(names);
  std::map<std::string, std::string> renamed;
  for (const std::string& name : names.methods) {
    if (!reserved.contains(name)) continue;
    std::string other = name;
    while (reserved.contains(other) || contains(names.methods, other)) other += " (yours)";
    renamed[name] = other;
  }
  return renamed;
}

/// Values that were computed elsewhere become scores that have nothing to run.
Registry registry_of(const ReportOptions& options) {
  Registry registry = options.registry;
  for (const GivenScore& given : options.given_scores) {
    registry.add(
        ScoreKind{.about = {given.name}, .higher_is_better = given.higher_is_better, .of = ScoreKind::Of::kGiven});
  }
  return registry;
}

void require_given_scores(const ReportOptions& options, std::vector<std::string> methods) {
  for (const GivenAttribution& given : options.analysis.attributions) methods.push_back(given.name);
  for (const GivenScore& given : options.given_scores) {
    require(contains(options.scores, given.name), "the score '{}' is given, and not named. Add it to [[scores]].",
            given.name);
    for (const auto& [method, values] : given.values) {
      require(contains(methods, method),
              "the score '{}' has values for '{}', which is not in the report. Use one of: {}.", given.name,
              printable(method), fmt::join(methods, ", "));
    }
  }
}

/// Returns the default methods, without any whose name a given attribution has taken.
std::vector<std::string> default_methods(const Registry& registry, const std::vector<GivenAttribution>& given,
                                         const ModelInfo& model) {
  std::vector<std::string> names = model.usual_methods;
  for (const auto& method : registry.methods()) {
    const bool is_usual = method->by_default && (model.usual_methods.empty() || !method->about.built_in);
    if (is_usual && !contains(names, method->about.name)) names.push_back(method->about.name);
  }
  for (const GivenAttribution& map : given) std::erase(names, map.name);
  return names;
}

void require_valid_numbers(const ReportOptions& options) {
  require(options.samples >= 1 && options.samples <= limits::kDraws && options.max_samples <= limits::kDraws,
          "the number of draws must lie from 1 to the limit of {}. Check [[samples]] and [[max_samples]].",
          limits::kDraws);
  const Index passes = options.search.value_or(Search{}).passes;
  require(passes >= 0 && passes <= limits::kSearchPasses,
          "the search has {} passes. Give [[search]] from 0 to the limit of {}, or [[search=exact]].", passes,
          limits::kSearchPasses);
  require(options.causes.value_or(0) >= 0 && options.causes.value_or(0) <= limits::kSearchPasses,
          "the causes have {} passes. Give [[causes]] from 0 to the limit of {}.", options.causes.value_or(0),
          limits::kSearchPasses);
  require(options.merges >= 0 && options.merges <= kMostSearchedAtOnce, "[[merges]] is {}. Give from 0 to {}.",
          options.merges, kMostSearchedAtOnce);
  require(!options.analysis.total, "a model decides the attributions' total. Pass [[complete]] in place of a total.");
  require(options.tolerance.value_or(1) > 0, "the tolerance must be positive.");
  require(options.mixture_sensitivity >= 0 && std::isfinite(options.mixture_sensitivity),
          "the weight of the mixture's sensitivity must be finite and not negative.");
  require(options.shard.index >= 0 && options.shard.index <= options.shard.count && options.shard.count > 0,
          "{}/{} is not a shard. Number them from 0 or from 1, as in 0/4 to 3/4.", options.shard.index,
          options.shard.count);
  require(options.worker.index >= 0 && options.worker.index < options.worker.count &&
              (options.worker.count == 1 || (options.wait_for_all && !options.folder.empty())),
          "processes that work together need indices from 0, a folder to share, and wait_for_all.");
  require(options.workers.value_or(1) >= 1 && options.workers.value_or(1) <= limits::kWorkers,
          "[[workers]] is {}. Give from 1 to {}, or leave it out to have it chosen.", options.workers.value_or(1),
          limits::kWorkers);
}

void require_other_baseline_differs(const ReportOptions& options) {
  require(!options.other_baseline.empty(),
          "the other baseline has no name. Give [[other_baseline]] auto, none or a baseline.");
  const ProbeOptions& run = options.probe;
  require(options.other_baseline != run.baseline || run.baseline_values || !run.background.empty(),
          "the other baseline, {}, is the run's own. Give [[other_baseline]] another, or leave it out.",
          printable(run.baseline));
}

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
    if (contains(alternatives, option) && std::ranges::any_of(alternatives, is_named)) return true;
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

/// Parses "OPTION=VALUE,VALUE" or "grid=N,N". A metric that has no default for the option is set to the first value.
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
  require(!sweep.steps.front().moved.empty(),
          "the sweep over {} moves no metric, since these fix it in their names: {}. Leave it out of one's name.",
          option, fmt::join(sweep.held, ", "));
  return sweep;
}

}  // namespace

Aims parse_aims(const AnalysisOptions& options, Names names) {
  require_distinct(names.metrics, "metrics", "Rename a file, or add :seed=1 for an independent sample of one metric.");
  for (const GivenAttribution& given : options.attributions) names.methods.push_back(given.name);
  require_distinct(names.methods, "attributions", "Rename one, or leave the method out.");
  require(options.negligible >= 0 && options.negligible <= 1, "the negligible threshold must lie from 0 to 1.");
  require_weights(options.weights, names.metrics);
  return {.negligible = options.negligible,
          .weights = options.weights,
          .save_modes = options.save_modes,
          .renamed = renames_for_clashes(names)};
}

std::vector<GivenMap> parse_maps(const AnalysisOptions& options) {
  std::vector<GivenMap> maps;
  for (const GivenAttribution& given : options.attributions) {
    const bool from_file = !given.map && !given.file.empty();
    maps.push_back({given.name, pooling_named(given.pool), from_file ? given.file.string() : given.name});
  }
  return maps;
}

ReportOptions settled(ReportOptions options, const ModelInfo& model) {
  const bool has_default_metrics = options.metrics == ReportOptions().metrics;
  const bool takes_default_scores = options.compare && options.scores.empty() && has_default_metrics;
  for (std::vector<std::string>* names : {&options.metrics, &options.scores}) std::erase(*names, kNoName);
  if (options.methods) std::erase(*options.methods, kNoName);
  if (takes_default_scores) {
    options.scores = {"deletion_auc", "insertion_auc", "deletion_correlation", "insertion_correlation"};
    if (!model.usual_scores.empty()) options.scores = model.usual_scores;
  }
  if (has_default_metrics && !model.usual_scores.empty() && !options.scores.empty()) options.metrics.clear();
  if (!options.compare) {
    options.search = Search{.passes = 0};
    options.other_baseline = kNoName;
  }
  options.probe.spelling = options.spelling;
  return options;
}

Request parse_request(const ReportOptions& options, const ModelInfo& model) {
  const Registry registry = registry_of(options);
  Names names{options.metrics,
              options.methods.value_or(default_methods(registry, options.analysis.attributions, model))};
  for (const std::string& text : options.scores) {
    if (!contains(names.scores, text)) names.scores.push_back(text);
    if (!registry.is_score(text) && !contains(names.metrics, text)) names.metrics.push_back(text);
  }
  Request request{.maps = parse_maps(options.analysis),
                  .default_metrics = options.metrics == ReportOptions().metrics,
                  .default_methods = !options.methods,
                  .samples = options.samples,
                  .tolerance = options.tolerance,
                  .max_samples = options.max_samples,
                  .aims = parse_aims(options.analysis, names),
                  .traded = names.scores,
                  .search = options.search,
                  .complete = options.complete,
                  .causes = options.causes,
                  .merges = options.merges,
                  .other_baseline = options.other_baseline};
  request.aims.compare = options.compare;
  request.aims.mixture_sensitivity = options.mixture_sensitivity;
  if (!options.compare) request.aims.renamed.clear();  // such a report has no attributions of its own to clash with

  require(!options.metrics.empty() || !options.scores.empty(),
          "there is nothing to measure. Name a metric or a score.");
  require_valid_numbers(options);
  require_other_baseline_differs(options);
  require_given_scores(options, names.methods);
  require_output_words(options.probe);
  for (const std::string& text : names.metrics) request.metrics.push_back(registry.metric(text));
  for (const std::string& text : names.methods) {
    request.methods.emplace_back(registry.method(text)).label = request.aims.name_for(text);
  }
  for (GivenMap& map : request.maps) map.name = request.aims.name_for(map.name);
  for (const std::string& text : options.scores) {
    if (!registry.is_score(text)) continue;
    Options& chosen = request.scores.emplace_back(registry.score(text)).options;
    if (chosen.has("samples")) chosen.settle("samples", options.samples);
  }
  request.sweep = parse_sweep(options.sweep, registry, request.metrics);
  require(request.sweep.steps.empty() || (options.compare && request.metrics.size() > 1),
          "[[sweep]] repeats the pairs of quadratic metrics, and this report has no such pair. Name two [[metrics]]; "
          "or, for scores and methods, make a report at each value.");
  return request;
}

std::vector<Notice> keep_earlier_defaults(const Identity& begun, Request& request) {
  std::vector<std::string> left_out;
  if (request.default_methods && begun.has_earlier_defaults()) {
    request.has_earlier_defaults = true;
    std::erase_if(request.methods, [](const MethodChoice& method) {
      return is_built_in(method, "kernel_shap") || is_built_in(method, "smooth_random");
    });
    left_out = {"kernel_shap", "smooth_random"};
  }
  if (begun.predates_other_baseline() && !request.names_other_baseline()) {
    if (request.checks_baseline() && std::ranges::any_of(request.scores, may_read_baseline))
      left_out.emplace_back("the other baseline");
    request.other_baseline.clear();
  }
  if (left_out.empty()) return {};
  return {
      {.text = fmt::format("The folder was begun by an earlier release, so it goes on without these newer defaults: "
                           "{}. Start another folder to get them.",
                           fmt::join(left_out, ", "))}};
}

}  // namespace incompat::detail

#include "study/case.hpp"

#include <set>

#include "io/file.hpp"
#include "io/npy.hpp"
#include "model/geometry.hpp"
#include "support/options.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr Index kMostInline = 4096;

void require_distinct(const std::vector<std::string>& names, std::string_view kind, std::string_view remedy) {
  std::set<std::string> seen;
  for (const std::string& name : names) {
    require(!name.empty(), "one of the {} has no name. Give it one.", kind);
    require(seen.insert(name).second, "two {} are named '{}'. {}", kind, name, remedy);
  }
}

Json describe_metric(const MetricCase& metric, Entry& entry) {
  const QuadraticForm& form = metric.form.form();
  return {{"name", metric.name},
          {"minimum", form.minimum()},
          {"minimum_estimate", json_of(metric.minimum)},
          {"rank", json_of(form.rank())},
          {"gain", form.gain()},
          {"score_of_zero", form.c()},
          {"draws", metric.form.draws()},
          {"matrix", metric.form.has_sampled_matrix() ? "sampled" : "exact"},
          {"settings", metric.settings},
          {"optimum", entry.per_feature("optimum of " + metric.name, form.optimum())}};
}

std::string_view leader_in(const Band& band) {
  if (band.mu_low > 2.0 / 3) return "first";
  return band.mu_high < 1.0 / 3 ? "second" : "neither";
}

Json describe_bands(const Finding& finding, const std::string& label, Entry& entry) {
  Json bands = Json::array();
  double corrected_total = 0;
  for (const double part : finding.corrected_contributions) corrected_total += part;
  for (std::size_t i = 0; i < finding.bands.size(); ++i) {
    const Band& band = finding.bands[i];
    const double corrected = finding.corrected_contributions[i];
    // Distinct eigenvalues make a band each, and d pictures of d values would swamp the report.
    const bool pictured = finding.bands.size() <= 64 || band.contribution >= finding.plain.index / 64;
    bands.push_back(
        {{"mu_low", band.mu_low},
         {"mu_high", band.mu_high},
         {"first_mode", band.first_mode},
         {"modes", band.modes},
         {"contribution", band.contribution},
         {"share", finding.plain.index > 0 ? Json(band.contribution / finding.plain.index) : Json()},
         {"corrected_contribution", corrected},
         {"corrected_share", corrected_total > 0 ? Json(corrected / corrected_total) : Json()},
         {"dominant", leader_in(band)},
         {"picture", pictured ? entry.per_feature(fmt::format("band {} of {}", i, label), band.picture) : Json()}});
  }
  return bands;
}

Json describe_pair(const Case& study, const PairCase& pair, Entry& entry) {
  constexpr std::array kSolvers{"automatic", "dense", "low_rank", "iterative"};
  const Finding& finding = pair.finding;
  const std::string label = fmt::format("pair {}-{}", pair.first, pair.second);
  Json json = brief_of(study, pair);
  json["solver"] = kSolvers.at(static_cast<std::size_t>(finding.plain.solver));
  json["converged"] = finding.plain.converged;
  json["modes_converged"] = finding.plain.modes_converged;
  Json& modes = json["modes"] = Json::array();
  for (const Mode& mode : finding.plain.modes) {
    modes.push_back({{"mu", mode.mu},
                     {"lambda", mode.lambda},
                     {"beta1", mode.beta1},
                     {"beta2", mode.beta2},
                     {"contribution", mode.contribution}});
  }
  json["remainder"] = finding.plain.remainder;
  json["bands"] = describe_bands(finding, label, entry);
  json["feature_map"] = entry.per_feature("feature map of " + label, finding.feature_map);
  json["map_from_halves"] = finding.map_from_halves;
  json["pictures_are_noise"] = finding.pictures_are_noise;
  Json& frontier = json["frontier"] = Json::array();
  for (const FrontierPoint& point : finding.frontier) {
    frontier.push_back({{"weight", point.weight},
                        {"balance", point.balance},
                        {"first", point.scores[0]},
                        {"second", point.scores[1]},
                        {"corrected", point.corrected}});
  }
  return json;
}

}  // namespace

bool MetricCase::ranks_methods() const { return name_in(name) != "sensitivity"; }

bool MethodCase::is_control() const {
  return !given && (name_in(name) == "random" || name_in(name) == "input_magnitude");
}

void Case::assess_pairs(double negligible) {
  pairs.clear();
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    metrics[i].minimum = estimate_minimum(metrics[i].form);
    for (std::size_t j = i + 1; compare && j < metrics.size(); ++j) {
      pairs.push_back({i, j, concerning(fmt::format("{} against {}", metrics[i].name, metrics[j].name), [&] {
                         return assess(metrics[i].form, metrics[j].form, {.negligible = negligible});
                       })});
    }
  }
}

std::string Entry::add_array(std::string_view folder, const std::string& name, const Array& values) {
  std::string path =
      fmt::format("{}/{}/{}.npy", folder, file_name_for(json.at("name").get<std::string>()), file_name_for(name));
  files[path] = encode_npy(values);
  return path;
}

Json Entry::per_feature(const std::string& name, const Vector& values) {
  return values.size() <= kMostInline ? json_of(values) : Json(add_array("arrays", name, Array::of(values)));
}

Json brief_of(const Case& study, const PairCase& pair) {
  const Finding& finding = pair.finding;
  const auto both = [](const auto& kept) { return Json::array({json_of(kept[0]), json_of(kept[1])}); };
  return {{"first", study.metrics[pair.first].name},
          {"second", study.metrics[pair.second].name},
          {"verdict", to_string(finding.verdict)},
          {"finding", sentence_for(study, pair)},
          {"holds_for", settings_behind(study, pair)},
          {"index", finding.plain.index},
          {"relative_index", finding.plain.relative_index},
          {"pattern_index", finding.plain.pattern_index},
          {"gain_kept", both(finding.plain.gain_kept)},
          {"estimate", json_of(finding.index)},
          {"relative_estimate", json_of(finding.relative_index)},
          {"pattern_estimate", json_of(finding.pattern_index)},
          {"corrected_gain_kept", both(finding.gain_kept)},
          {"underdetermined", finding.underdetermined}};
}

void describe_case(const Case& study, const AnalysisOptions& options, Entry& entry) {
  Json metrics = Json::array();
  Json pairs = Json::array();
  std::vector<QuadraticForm> forms;
  for (const MetricCase& metric : study.metrics) {
    metrics.push_back(describe_metric(metric, entry));
    forms.push_back(metric.form.form());
  }
  for (const PairCase& pair : study.pairs) pairs.push_back(describe_pair(study, pair, entry));
  entry.json["set_index"] = study.pairs.empty() ? Json() : Json(set_index(forms));
  entry.json["metrics"] = std::move(metrics);
  entry.json["pairs"] = std::move(pairs);
  add_standings(study, options, entry);
  const std::vector<Takeaway> takeaways = add_takeaways(study, options, entry);
  const std::string view = fmt::format("views/{}.json", file_name_for(study.name));
  entry.files[view] = text_of(view_of(study, takeaways));
  entry.json["view"] = view;
}

Vector weights_for(const Case& study, const AnalysisOptions& options) {
  Vector weights = Vector::Constant(std::ssize(study.metrics), options.weights.empty() ? 1 : 0);
  for (Index i = 0; i < weights.size(); ++i) {
    if (const auto found = options.weights.find(study.metrics[i].name); found != options.weights.end()) {
      weights[i] = found->second;
    }
  }
  return weights;
}

void check_analysis(const AnalysisOptions& options, const std::vector<std::string>& metrics,
                    std::vector<std::string> methods) {
  require_distinct(metrics, "metrics", "Rename a file, or add :seed=1 for an independent sample of one metric.");
  for (const GivenAttribution& given : options.attributions) {
    methods.push_back(given.name);
    require(given.pool == "sum" || given.pool == "mean" || given.pool == "abs",
            "'{}' is not a way to pool. Use sum, mean or abs.", given.pool);
  }
  require_distinct(methods, "attributions", "Rename one, or leave the method out with --methods.");
  require(options.negligible >= 0 && options.negligible <= 1, "the negligible threshold must lie from 0 to 1.");
  double total = 0;
  for (const auto& [name, weight] : options.weights) {
    require(std::ranges::find(metrics, name) != metrics.end(), "'{}' has a weight, but is not one of the metrics: {}.",
            name, fmt::join(metrics, ", "));
    require(weight >= 0 && std::isfinite(weight), "the weight of {} must be finite and not negative.", name);
    total += weight;
  }
  require(options.weights.empty() || total > 0, "at least one weight must be positive.");
}

Array map_for(const GivenAttribution& given, Index position, Index count) {
  const bool in_parts = count > 1 && !given.map && extension_of(given.file) == ".npy";
  std::optional<Array> read;
  if (!given.map && !in_parts) read = read_array(given.file);
  const std::optional<Array>& whole = given.map ? given.map : read;
  const Shape shape = whole ? whole->shape : read_npy_header(given.file).shape;
  require(count == 1 || (shape.size() > 1 && shape[0] == count),
          "the attribution '{}' has shape {}, and there are {} inputs. Stack one map for each on the first axis.",
          given.name, shape_text(shape), count);
  if (!whole) return read_npy_item(given.file, position);
  return count == 1 ? *whole : item_of(*whole, position);
}

Json settings_of(const AnalysisOptions& options) {
  Json given = Json::array();
  for (const GivenAttribution& one : options.attributions) {
    given.push_back({{"name", one.name}, {"file", one.map ? Json() : Json(one.file.string())}, {"pool", one.pool}});
  }
  return {{"version", version()},
          {"command", options.command},
          {"attributions", given},
          {"negligible", options.negligible},
          {"weights", options.weights}};
}

}  // namespace incompat::detail

#include "study/one_input.hpp"

#include "io/file.hpp"
#include "metrics/metric.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

const std::vector<std::string>& default_methods() {
  static const std::vector<std::string> names{
      "gradient_input", "integrated_gradients", "smoothgrad", "gradcam", "occlusion", "hsic",
      "random",         "input_magnitude"};
  return names;
}

bool takes_rate(const std::string& metric) {
  return name_in(metric) == "deletion_infidelity" || name_in(metric) == "insertion_infidelity";
}

struct Sweep {
  explicit Sweep(const std::string& text) {
    if (text.empty()) return;
    const std::size_t equals = text.find('=');
    setting = text.substr(0, equals);
    require(equals != std::string::npos && (setting == "p" || setting == "grid"),
            "'{}' is not a sweep. Write p=0.1,0.2,0.5 for the removal rate, or grid=4,7,14.", text);
    values = split(text.substr(equals + 1), ',');
    for (const std::string& value : values) {
      if (setting == "p") check_metric("deletion_infidelity:p=" + value);
      require(setting == "p" || (!value.empty() && value.find_first_not_of("0123456789x") == std::string::npos),
              "'{}' is not a grid. Write N or RxC.", value);
    }
  }

  std::string setting;
  std::vector<std::string> values;
};

/// Turns the model's calls into a share of the work that was planned.
class Tracker {
 public:
  explicit Tracker(const StageReport& on_stage) : on_stage_(&on_stage) {}

  void plan(double work) { planned_ += work; }

  void begin(const std::string& stage, double work) {
    done_ += work_;
    work_ = work;
    within_ = 0;
    stage_ = stage;
    advance(0);
  }

  void advance(double work) {
    within_ = std::min(work_, within_ + work);
    (*on_stage_)(stage_, planned_ > 0 ? std::min(1.0, (done_ + within_) / planned_) : 0);
  }

 private:
  const StageReport* on_stage_;
  std::string stage_ = "reading";
  double planned_ = 0;
  double done_ = 0;
  double work_ = 0;
  double within_ = 0;
};

class Study {
 public:
  Study(Model& model, const Task& task, const ReportOptions& options, const StageReport& on_stage)
      : model_(&model),
        task_(&task),
        options_(&options),
        tracker_(on_stage),
        probe_(model, task.input, probe_options()),
        case_(case_for(probe_)),
        sweep_(options.sweep) {}

  Entry run() {
    const std::vector<std::string> methods = methods_to_run();
    plan(methods);
    // The user's maps first, since a wrong shape should not wait for the sampling.
    std::vector<MethodCase> given = given_attributions();
    for (const std::string& metric : options_->metrics) case_.metrics.push_back(sample(probe_, metric, ""));
    tracker_.begin("analysis", 0);
    case_.assess_pairs(options_->analysis.negligible);
    if (options_->tolerance) narrow_intervals(*options_->tolerance);
    for (const std::string& method : methods) add_method(method);
    std::ranges::move(given, std::back_inserter(case_.methods));
    for (MethodCase& method : case_.methods) add_scores(method);
    Json sweep = run_sweep();

    tracker_.begin("analysis", 0);
    Entry entry{heading()};
    describe_case(case_, options_->analysis, entry);
    entry.json["sweep"] = std::move(sweep);
    for (std::size_t i = 0; options_->save_forms && i < case_.metrics.size(); ++i) {
      const std::string path =
          fmt::format("forms/{}/{}.npz", file_name_for(case_.name), file_name_for(case_.metrics[i].name));
      entry.files[path] = encode_form(case_.metrics[i].form);
      entry.json["metrics"][i]["form"] = path;
    }
    return entry;
  }

 private:
  ProbeOptions probe_options() {
    ProbeOptions options = options_->probe;
    options.target = task_->target;
    options.on_work = [this](double work) { tracker_.advance(work); };
    return options;
  }

  [[nodiscard]] Case case_for(const Probe& probe) const {
    constexpr std::array kKinds{"grid cells", "pixels", "entries", "segments"};
    const Features& features = probe.features();
    const bool is_grid = features.kind() == Features::Kind::kGrid;
    return {.name = probe.input().name,
            .features = features.count(),
            .probe = &probe,
            .setting = fmt::format(
                "{} {}, baseline {}, on the {}",
                is_grid ? fmt::format("{}", fmt::join(features.shape(), "×")) : std::to_string(features.count()),
                kKinds.at(static_cast<std::size_t>(features.kind())),
                probe.options().baseline_values ? "as given" : probe.options().baseline, probe.target().output),
            .compare = options_->compare,
            .mixture_sensitivity = options_->mixture_sensitivity};
  }

  std::vector<std::string> methods_to_run() {
    if (options_->methods) return *options_->methods;
    std::vector<std::string> kept;
    std::vector<std::string> left_out;
    for (const std::string& method : default_methods()) {
      const auto& given = options_->analysis.attributions;
      if (std::ranges::find(given, method, &GivenAttribution::name) != given.end()) continue;
      (supports(probe_, method) ? kept : left_out).push_back(method);
    }
    if (!left_out.empty()) {
      probe_.notice(fmt::format("Left out, since the model gives no {}: {}.",
                                probe_.has_gradients() ? "spatial layer for this input" : "gradients",
                                fmt::join(left_out, ", ")));
    }
    return kept;
  }

  [[nodiscard]] double work_of(const Probe& probe, const std::string& metric) const {
    return options_->own_metrics.contains(metric) ? 0 : work_of_metric(probe, metric, options_->samples);
  }

  void plan(const std::vector<std::string>& methods) {
    for (const std::string& metric : options_->metrics) {
      const bool swept = sweep_.setting == "grid" || takes_rate(metric);
      tracker_.plan(work_of(probe_, metric) * static_cast<double>(1 + (swept ? sweep_.values.size() : 0)));
    }
    std::vector<std::string> scored = methods;
    scored.resize(methods.size() + task_->maps.size());
    for (const std::string& method : scored) {
      if (!method.empty()) tracker_.plan(work_of_method(probe_, method));
      for (const std::string& name : options_->scores) tracker_.plan(work_of_score(probe_, name, method));
      if (options_->mixture_sensitivity > 0) tracker_.plan(work_of_score(probe_, "average_sensitivity", method));
    }
  }

  /// `more` holds options that override those in the metric's name.
  MetricCase sample(Probe& probe, const std::string& metric, const std::string& more) {
    const auto own = options_->own_metrics.find(metric);
    tracker_.begin(metric, own == options_->own_metrics.end() ? work_of(probe, metric + more) : 0);
    Measured measured = own == options_->own_metrics.end() ? measure(probe, metric + more, options_->samples)
                                                           : Measured{own->second(probe)};
    require(measured.form.form().dimension() == probe.features().count(),
            "the form of {} has {} features, and the input has {}. Check --features.", metric,
            measured.form.form().dimension(), probe.features().count());
    return {metric, std::move(measured.form), std::move(measured.settings)};
  }

  /// The widest interval in each metric's pairs.
  [[nodiscard]] std::vector<double> widths() const {
    std::vector<double> widest(case_.metrics.size(), 0);
    for (const auto& [first, second, finding] : case_.pairs) {
      double width = finding.relative_index ? finding.relative_index->high - finding.relative_index->low : 0;
      if (finding.underdetermined || (!finding.index && finding.verdict == Verdict::kTooFewDraws)) width = 2;
      for (const std::size_t i : {first, second}) widest[i] = std::max(widest[i], width);
    }
    return widest;
  }

  /// More draws extend the same stream, and the probe remembers the masks that it has run.
  void narrow_intervals(double tolerance) {
    for (bool grew = true; grew;) {
      grew = false;
      const std::vector<double> widest = widths();
      for (std::size_t i = 0; i < widest.size(); ++i) {
        MetricCase& metric = case_.metrics[i];
        const Index draws = metric.form.draws();
        if (widest[i] <= tolerance || draws == 0 || draws >= options_->max_samples ||
            !metric.settings.contains("samples"))
          continue;
        const double factor = std::clamp(1.2 * std::pow(widest[i] / tolerance, 2), 1.5, 4.0);
        const Index wanted = std::min<Index>(options_->max_samples, std::lround(factor * static_cast<double>(draws)));
        const std::string more = fmt::format(":samples={}", wanted);
        tracker_.plan(work_of(probe_, metric.name + more));
        metric = sample(probe_, metric.name, more);
        grew = grew || metric.form.draws() > draws;
      }
      if (grew) case_.assess_pairs(options_->analysis.negligible);
    }
    if (std::ranges::any_of(widths(), [&](double width) { return width > tolerance; })) {
      probe_.notice(
          fmt::format("Some intervals are still wider than {} at the budget of {} draws. Raise --max-samples.",
                      tolerance, options_->max_samples));
    }
  }

  std::vector<MethodCase> given_attributions() {
    std::vector<MethodCase> result;
    for (std::size_t i = 0; i < task_->maps.size(); ++i) {
      const GivenAttribution& given = options_->analysis.attributions[i];
      const Array& map = task_->maps[i];
      Vector values =
          concerning(given.map ? given.name : given.file.string(), [&] { return pool(probe_, map, given.pool); });
      const bool pooled = map.values.size() != values.size() || given.pool == "abs";
      if (pooled) {
        probe_.notice(fmt::format("'{}' has shape {}, and is pooled to {} features by {}.", given.name,
                                  shape_text(map.shape), values.size(),
                                  given.pool == "abs" ? "the sum of absolute values" : given.pool));
      }
      result.push_back({given.name, {std::move(values), {}, {{"pool", pooled ? given.pool : "none"}}}, true});
    }
    return result;
  }

  void add_method(const std::string& method) {
    tracker_.begin(method, work_of_method(probe_, method));
    try {
      case_.methods.push_back({method, explain(probe_, method)});
    } catch (const InvalidInput& error) {
      // Only running a model shows whether it has a spatial layer.
      if (options_->methods || method != "gradcam") throw;
      probe_.notice(fmt::format("Left out gradcam: {}", error.what()));
    }
  }

  void add_scores(MethodCase& method) {
    const std::string again = method.given ? "" : method.name;
    for (const std::string& name : options_->scores) {
      tracker_.begin(name, work_of_score(probe_, name, again));
      method.scores.emplace_back(name, score(probe_, name, method.attribution.values, again));
    }
    if (options_->mixture_sensitivity == 0 || method.given || method.is_control()) return;
    tracker_.begin("mixture", work_of_score(probe_, "average_sensitivity", again));
    method.changes = changes_under_noise(probe_, {&method.attribution.values, again});
  }

  Json run_sweep() {
    Json rows = Json::array();
    for (const std::string& value : sweep_.values) {
      std::optional<Probe> regridded;
      if (sweep_.setting == "grid") {
        ProbeOptions options = probe_options();
        options.features = "grid:" + value;
        options.labels.reset();
        regridded.emplace(*model_, task_->input, options);
      }
      Probe& probe = regridded ? *regridded : probe_;
      Case other = case_for(probe);
      for (const MetricCase& metric : case_.metrics) {
        const std::string more = regridded ? "" : ":k=off:patch=off:p=" + value;
        other.metrics.push_back(regridded || takes_rate(metric.name) ? sample(probe, metric.name, more) : metric);
      }
      other.assess_pairs(options_->analysis.negligible);
      Json pairs = Json::array();
      for (const PairCase& pair : other.pairs) pairs.push_back(brief_of(other, pair));
      rows.push_back({{"setting", sweep_.setting}, {"value", value}, {"features", other.features}, {"pairs", pairs}});
      swept_passes_ += regridded ? regridded->forward_passes() : 0;
      swept_gradients_ += regridded ? regridded->gradient_passes() : 0;
    }
    return rows;
  }

  Json heading() {
    const Target& target = probe_.target();
    return {{"name", case_.name},
            {"target", target.index},
            {"label", target.label.empty() ? Json() : Json(target.label)},
            {"predicted", target.predicted},
            {"probability", json_of(target.probability)},
            {"output", target.output},
            {"box", target.box.empty() ? Json() : Json(target.box)},
            {"value", probe_.value()},
            {"baseline_value", probe_.base_value()},
            {"shape", probe_.input().shape},
            {"features", case_.features},
            {"feature_shape", probe_.features().shape()},
            {"feature_names",
             case_.features == std::ssize(probe_.input().entry_names) ? Json(probe_.input().entry_names) : Json()},
            {"inert_features", case_.features - std::ssize(probe_.active(probe_.features()))},
            {"setting", case_.setting},
            {"forward_passes", probe_.forward_passes() + swept_passes_},
            {"gradient_passes", probe_.gradient_passes() + swept_gradients_},
            {"notices", probe_.notices()}};
  }

  Model* model_;
  const Task* task_;
  const ReportOptions* options_;
  Tracker tracker_;
  Probe probe_;
  Case case_;
  Sweep sweep_;
  Index swept_passes_ = 0;
  Index swept_gradients_ = 0;
};

}  // namespace

void check_options(const ReportOptions& options, const ModelInfo& model) {
  const std::vector<std::string> methods = options.methods.value_or(std::vector<std::string>{});
  check_analysis(options.analysis, options.metrics, methods);
  require(!options.metrics.empty() || !options.scores.empty(),
          "there is nothing to measure. Name a metric or a score.");
  for (const std::string& metric : options.metrics) {
    if (!options.own_metrics.contains(metric)) check_metric(metric);
  }
  for (const std::string& method : methods) check_method(method, model, options.probe);
  for (const std::string& name : options.scores) check_score(name);
  require(options.samples >= 1 && options.samples <= limits::kDraws && options.max_samples <= limits::kDraws,
          "the number of draws must lie from 1 to the limit of {}.", limits::kDraws);
  require(options.tolerance.value_or(1) > 0, "the tolerance must be positive.");
  require(options.mixture_sensitivity >= 0 && std::isfinite(options.mixture_sensitivity),
          "the weight of the mixture's sensitivity must be finite and not negative.");
  require(Sweep(options.sweep).setting != "p" || std::ranges::any_of(options.metrics, takes_rate),
          "a sweep over p needs deletion_infidelity or insertion_infidelity among the metrics.");
}

Entry study_input(Model& model, const Task& task, const ReportOptions& options, const StageReport& on_stage) {
  return Study(model, task, options, on_stage).run();
}

}  // namespace incompat::detail

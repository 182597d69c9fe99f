// The step "plan": what will be run on this input, and how much work that is.
#include "methods/defaults.hpp"
#include "metrics/measure.hpp"
#include "probe/work.hpp"
#include "scores/score.hpp"
#include "scores/work.hpp"
#include "study/study.hpp"

namespace incompat::detail {
namespace {

std::string_view what_is_missing(Lack lack) {
  if (lack == Lack::kEntries) return "tensor of entries";
  if (lack == Lack::kNoise) return "entries that can take noise";
  if (lack == Lack::kBlending) return "way to keep a feature in part";
  return lack == Lack::kGradients ? "gradients" : "spatial layer for this input";
}

/// Returns the choices that the probe can support. The others get one remark for each ability that they lack.
template <class Entry>
std::vector<Choice<Entry>> supported(const std::vector<Choice<Entry>>& choices, const Abilities& has,
                                     std::vector<Remark>& remarks) {
  std::vector<Choice<Entry>> kept;
  std::map<Lack, std::vector<std::string>> left_out;
  for (const Choice<Entry>& choice : choices) {
    const Lack lack = lack_of(choice.entry->about.needs, has);
    if (lack == Lack::kNothing) {
      kept.push_back(choice);
    } else {
      left_out[lack].push_back(choice.label);
    }
  }
  for (const auto& [lack, names] : left_out)
    remarks.push_back(
        {phrase("Left out, since the model gives no {}: {}.", what_is_missing(lack), fmt::join(names, ", "))});
  return kept;
}

/// Leaves out a control that would only repeat another, and keeps kernel_shap to its usual masks.
void fit_default_methods(const Probe& probe, Plan& plan) {
  std::erase_if(plan.methods, [&](const MethodChoice& method) {
    return is_built_in(method, "smooth_random") && !have_neighbours(probe);
  });
  const auto shap =
      std::ranges::find_if(plan.methods, [](const MethodChoice& method) { return is_built_in(method, "kernel_shap"); });
  if (shap == plan.methods.end()) return;
  const std::optional<std::string> grid = grid_for_usual_masks(probe, shap->options);
  if (!grid) {
    plan.remarks.push_back(
        {phrase("Left out kernel_shap: {} masks are too few for so many features. Name it in "
                "[[methods]] to run it with more.",
                shap->options.count("samples"))});
    plan.methods.erase(shap);
  } else if (*grid != "auto") {
    shap->options.set("grid", parse_value(*grid, Option::Type::kGrid));
    plan.remarks.push_back(
        {phrase("kernel_shap works on {} cells, since {} masks are too few for so many features. Name "
                "it in [[methods]] to run it with more.",
                Cells(probe, shap->options).count(), shap->options.count("samples"))});
  }
}

double work_of_metrics(const Probe& probe, const Request& request, const Plan& plan) {
  double work = 0;
  for (const MetricChoice& metric : plan.metrics) {
    work += work_of(probe, metric, request.samples);
    for (const Sweep::Step& step : request.sweep.steps) {
      if (step.grid) work += work_of(probe, metric, request.samples);
      if (step.moved.contains(metric.label)) work += work_of(probe, step.moved.at(metric.label), request.samples);
    }
  }
  return work;
}

double work_of_methods(const Probe& probe, const Request& request, const Plan& plan) {
  WorkLedger ledger;
  for (const MetricChoice& metric : plan.metrics)
    ledger.add(metric.options.name(), work_of(probe, metric, request.samples));
  double work = 0;
  for (const MethodChoice& method : plan.methods) {
    work += work_of(probe, method);
    for (const ScoreChoice& score : request.scores) work += ledger.add(probe, score, &method);
    if (request.aims.mixture_sensitivity > 0 && !method.entry->is_control) work += work_of_changes(probe, method);
  }
  for (const ScoreChoice& score : request.scores) {
    for (std::size_t i = 0; i < request.maps.size(); ++i) work += ledger.add(probe, score, nullptr);
  }
  return work;
}

}  // namespace

Plan make_plan(const Probe& probe, const Request& request, Tracker& tracker) {
  Plan plan{request.metrics, request.methods, {}};
  if (request.default_metrics) plan.metrics = supported(request.metrics, probe.abilities(), plan.remarks);
  if (request.default_methods) {
    plan.methods = supported(request.methods, probe.abilities(), plan.remarks);
    fit_default_methods(probe, plan);
  }
  for (const auto& [from, to] : request.aims.renamed) plan.remarks.push_back(remark_on_renaming(from, to));
  if (const Sweep& sweep = request.sweep; !sweep.held.empty()) {
    plan.remarks.push_back(
        {phrase("The sweep over {} leaves these as they are named: {}.", sweep.setting, fmt::join(sweep.held, ", "))});
  }

  // A missing ability is refused here, before any passes are spent on sampling.
  for (const MetricChoice& metric : plan.metrics) require_abilities(metric.entry->about, probe.abilities());
  for (const MethodChoice& method : plan.methods) require_abilities(*method.entry, probe.abilities());
  for (const ScoreChoice& score : request.scores) require_abilities(score.entry->about, probe.abilities());
  plan_other_baseline(probe, request, plan);

  tracker.plan(work_of_metrics(probe, request, plan) + work_of_methods(probe, request, plan) +
               work_of_search(probe, request) + work_of_other_baseline(probe, request, plan));
  return plan;
}

}  // namespace incompat::detail

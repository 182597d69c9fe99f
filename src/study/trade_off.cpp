// The step "trade off": the scores become objectives, and `solve` finds their bests and joint shares.
#include "incompat/study/summary.hpp"
#include "orders/solver.hpp"
#include "scores/work.hpp"
#include "study/study.hpp"
#include "tradeoffs/objectives.hpp"

namespace incompat::detail {
namespace {

/// Returns an objective for each score that applies and each metric that was named among the scores.
Objectives objectives_of(Probe& probe, const Request& request, const FormSet& forms) {
  const bool may_search = request.search.exact || request.search.passes > 0;
  Objectives objectives;
  for (const std::string& name : request.traded) {
    const auto score = std::ranges::find(request.scores, name, &ScoreChoice::label);
    const auto metric = std::ranges::find(forms.metrics, name, &MeasuredMetric::name);
    if (score != request.scores.end()) {
      try {
        if (auto made = objective_for(probe, *score, may_search)) objectives.push_back(std::move(made));
      } catch (const Inapplicable& error) {
        probe.notice(notice_of(error, *score, probe), Severity::kWarning);
      }
    } else if (metric != forms.metrics.end()) {
      objectives.push_back(objective(probe, name, metric->form));
    }
  }
  return objectives;
}

TradeoffOptions tradeoff_options(const Request& request, const std::vector<MeasuredMethod>& methods) {
  TradeoffOptions options{.passes = request.search.passes,
                          .exact = request.search.exact,
                          .negligible = request.aims.negligible,
                          .score_bests_on_others = std::ssize(methods) >= kLeastMethodsForSet};
  for (const MeasuredMethod& method : methods) {
    ComparedMethod compared{method.name, method.attribution.values, method.control};
    for (const NamedScore& named : method.scores) compared.scores.emplace(named.name, named.score);
    options.methods.push_back(std::move(compared));
  }
  return options;
}

}  // namespace

double work_of_search(const Probe& probe, const Request& request) {
  const auto is_searched = [](const ScoreChoice& score) {
    return score.entry->terms && score.entry->family != Family::kLocalisation;
  };
  if (!request.aims.compare || std::ranges::none_of(request.scores, is_searched)) return 0;
  const Index active = std::ssize(probe.active(probe.features()));
  if (request.search.exact) require_few_enough(active);
  const double masks = std::exp2(static_cast<double>(active));
  return request.search.exact ? masks : std::min(masks, static_cast<double>(request.search.passes));
}

void trade_off(Probe& probe, const Request& request, Tracker& tracker, Measurements& measured) {
  tracker.begin("search", work_of_search(probe, request));
  Tradeoffs& found = measured.tradeoffs;
  found = incompat::solve(probe, objectives_of(probe, request, measured.forms),
                          tradeoff_options(request, measured.methods));
  std::vector<std::string> incomplete;
  if (request.complete) incomplete = complete_bests(probe, request, measured.forms, found);

  if (found.budget_too_small) measured.add_remark(probe, remark::SearchTooSmall{request.search.passes});
  if (found.grouped) measured.add_remark(probe, remark::SearchedGroups{found.grouped->features, found.grouped->groups});
  if (!incomplete.empty()) measured.add_remark(probe, remark::NotComplete{std::move(incomplete)});
}

}  // namespace incompat::detail

/// The study of one input, and its steps. Summarising, which goes over many inputs, is in summariser.hpp.
#pragma once

#include "incompat/study/results.hpp"
#include "study/measurements.hpp"
#include "study/tracker.hpp"

namespace incompat::detail {

struct Study {
  Measurements measured;
  InputResult result;  ///< without its words, which the render room adds
};

/// The example has a map for each of the request's. The probe's work should be reported to the tracker.
[[nodiscard]] Study study_input(const Example& example, Probe& probe, const Request& request, Tracker& tracker);

/// The same for forms and attributions that are already there.
[[nodiscard]] Study study_forms(std::vector<MeasuredMetric> metrics, std::vector<MeasuredMethod> methods,
                                const Aims& aims, std::optional<double> total);

/// The part of a request that one input can support.
struct Plan {
  std::vector<MetricChoice> metrics;
  std::vector<MethodChoice> methods;
  std::vector<Remark> remarks;
};

/// Also tells the tracker how much work there will be.
[[nodiscard]] Plan make_plan(const Probe& probe, const Request& request, Tracker& tracker);

/// Makes every call to the model.
[[nodiscard]] Measurements take_measurements(Probe& probe, const Example& example, const Request& request,
                                             const Plan& plan, Tracker& tracker);

/// Parts of that. The first finds each score's floor and best, and their trade-offs; the second finds the given maps
/// that fit another of the model's outputs than the target.
[[nodiscard]] Tradeoffs find_tradeoffs(Probe& probe, const Request& request, const Measurements& measured);
[[nodiscard]] std::vector<Remark> maps_of_other_outputs(Probe& probe, const std::vector<MeasuredMethod>& methods,
                                                        Index& passes);

/// For a report that is held to completeness.
void complete_bests(Probe& probe, const Request& request, const FormSet& forms, Tradeoffs& tradeoffs);

/// The passes that `find_tradeoffs` may take.
[[nodiscard]] double work_of_search(const Probe& probe, const Request& request);

/// Distinct eigenvalues make a band each, and d pictures of d values would swamp a report. Past this many bands, only
/// those with at least an even share of the index get their picture.
inline constexpr Index kMostPictured = 64;

/// A finding's bands as a result holds them.
[[nodiscard]] std::vector<BandResult> bands_of(const Finding& finding);

/// The few that contribute most, the largest first, without their pictures.
[[nodiscard]] std::vector<BandResult> leading_bands(const std::vector<BandResult>& bands);

/// Assesses each pair of metrics, and adds the metrics, pairs, set and sweep to the result.
void compare_metrics(Measurements& measured, const Aims& aims, const Sweep& sweep, InputResult& result);
void assess_pairs(FormSet& forms, const Aims& aims);

/// Adds the methods, their scores and rankings, and their points beside each pair's frontier.
void rank_methods(const Measurements& measured, const Aims& aims, InputResult& result);

inline constexpr const char* kJointName = "joint";
inline constexpr const char* kMixtureName = "mixture";
[[nodiscard]] inline std::string name_of_optimum(const std::string& metric) { return "optimum-" + metric; }

/// The attributions that are fitted to the metrics, under those names.
[[nodiscard]] std::vector<Takeaway> fit_takeaways(const Measurements& measured, const Aims& aims);

/// One weight for each metric: the user's, or else all 1.
[[nodiscard]] Vector weights_for(const FormSet& forms, const Aims& aims);

}  // namespace incompat::detail

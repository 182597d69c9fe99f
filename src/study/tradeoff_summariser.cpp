#include "study/tradeoff_summariser.hpp"

#include <algorithm>

#include "study/statistics.hpp"

namespace incompat::detail {
namespace {

/// A mean frontier is traced at this many weightings. The number is odd, so that the even weighting is among them.
constexpr Index kWeightings = 33;

/// At each end of a frontier, this small weight on the other score breaks ties.
constexpr double kEndWeight = 1e-6;

/// Returns the frontier's best point for each weighting of the two shares. The mean of these over the inputs is the
/// frontier of the mean shares.
Matrix best_points(const Tradeoff& pair, const InputResult& result) {
  Matrix points(std::ssize(pair.frontier), 2);
  for (const int which : {0, 1}) {
    const Ceiling& range = result.ceiling(pair.scores[which]);
    for (Index i = 0; i < points.rows(); ++i) {
      points(i, which) = (pair.frontier[i].at(which) - range.floor) / (range.best - range.floor);
    }
  }
  Matrix best(kWeightings, 2);
  for (Index i = 0; i < kWeightings; ++i) {
    const double weight = std::clamp(static_cast<double>(i) / (kWeightings - 1), kEndWeight, 1 - kEndWeight);
    Index point = 0;
    (points * Eigen::Vector2d(weight, 1 - weight)).maxCoeff(&point);
    best.row(i) = points.row(point);
  }
  return best;
}

}  // namespace

TradeoffSummariser::Shares& TradeoffSummariser::shares_for(std::vector<Shares>& methods, const MethodResult& method,
                                                           std::size_t scores) {
  const auto found = std::ranges::find(methods, method.name, &Shares::name);
  if (found != methods.end()) return *found;
  return methods.emplace_back(Shares{method.name, method.control, std::vector<Series>(scores)});
}

void TradeoffSummariser::add(const InputResult& result) {
  for (const Ceiling& ceiling : result.ceilings) add(ceiling, result);
  for (const Tradeoff& pair : result.tradeoffs) add(pair, result);
  if (result.all_scores) add(*result.all_scores, result);
}

void TradeoffSummariser::add(const Ceiling& ceiling, const InputResult& result) {
  auto range = std::ranges::find(ranges_, ceiling.score, &Range::score);
  if (range == ranges_.end()) range = ranges_.insert(range, {ceiling.score, ceiling.higher_is_better});
  range->floors.push_back(ceiling.floor);
  range->bests.push_back(ceiling.best);
  for (const auto& [name, share] : ceiling.shares) {
    shares_for(range->methods, result.method(name), 1).of_scores[0].push_back(share);
  }
}

void TradeoffSummariser::add(const Tradeoff& tradeoff, const InputResult& result) {
  auto joint = std::ranges::find(joints_, tradeoff.scores, &Joint::scores);
  if (joint == joints_.end())
    joint = joints_.insert(joint, {.scores = tradeoff.scores, .frontier_sums = Matrix::Zero(kWeightings, 2)});
  ++joint->verdicts[tradeoff.verdict];
  if (tradeoff.rank_agreement) joint->rank_agreements.push_back(*tradeoff.rank_agreement);
  if (!tradeoff.joint_share || !tradeoff.certainty) return;
  ++joint->certainties[*tradeoff.certainty];
  joint->joint_shares.push_back({result.name, *tradeoff.joint_share});
  joint->last_estimate = tradeoff.estimate;
  if (!tradeoff.frontier.empty()) joint->frontier_sums += best_points(tradeoff, result);
  for (const MethodGap& gap : tradeoff.methods) {
    Shares& method = shares_for(joint->methods, result.method(gap.name), gap.shares.size());
    for (std::size_t i = 0; i < gap.shares.size(); ++i) method.of_scores.at(i).push_back(gap.shares[i]);
    method.own.push_back(gap.own);
    method.unavoidable.push_back(gap.unavoidable);
  }
}

TradeoffSummary TradeoffSummariser::summary_of(const Joint& joint) {
  std::vector<NamedValue> inputs = joint.joint_shares;
  std::ranges::stable_sort(inputs, {}, &NamedValue::value);
  Series values;
  for (const NamedValue& input : inputs) values.push_back(input.value);
  TradeoffSummary summary{.scores = joint.scores,
                          .joint_share = statistics_of(values),
                          .verdicts = joint.verdicts,
                          .certainties = joint.certainties,
                          .rank_agreement = statistics_of(joint.rank_agreements)};
  if (inputs.size() == 1 && joint.last_estimate) {
    summary.joint_share.low = joint.last_estimate->low;
    summary.joint_share.high = joint.last_estimate->high;
  }
  if (summary.joint_share.high) summary.joint_share.high = std::min(1.0, *summary.joint_share.high);
  for (std::size_t i = 0; i < std::min(kExtremes, inputs.size()); ++i) summary.most_conflict.push_back(inputs[i].name);
  for (Index i = 0; i < kWeightings && joint.scores.size() == 2 && !inputs.empty(); ++i) {
    const Eigen::RowVector2d mean = joint.frontier_sums.row(i) / static_cast<double>(inputs.size());
    const std::array point{mean[0], mean[1]};
    if (summary.frontier.empty() || summary.frontier.back() != point) summary.frontier.push_back(point);
  }
  for (const Shares& method : joint.methods) {
    GapSummary& gap = summary.methods.emplace_back(
        GapSummary{method.name, method.control, {}, statistics_of(method.own), statistics_of(method.unavoidable)});
    for (const Series& shares : method.of_scores) gap.shares.push_back(statistics_of(shares));
  }
  return summary;
}

Summary TradeoffSummariser::summary() const {
  Summary result;
  for (const Range& range : ranges_) {
    CeilingSummary& ceiling = result.ceilings.emplace_back(
        CeilingSummary{range.score, range.higher_is_better, statistics_of(range.floors), statistics_of(range.bests)});
    for (const Shares& method : range.methods) {
      ceiling.methods.push_back({method.name, method.control, statistics_of(method.of_scores[0])});
    }
  }
  for (const Joint& joint : joints_) {
    (joint.scores.size() == 2 ? result.tradeoffs.emplace_back() : result.all_scores.emplace()) = summary_of(joint);
  }
  return result;
}

}  // namespace incompat::detail

#include "study/pooled_shares.hpp"

#include <algorithm>

#include "study/resampling.hpp"
#include "study/statistics.hpp"

namespace incompat::detail {
namespace {

/// A mean frontier is traced at this many weightings. The number is odd, so that the even weighting is among them.
constexpr Index kWeightings = 33;

/// At each end of a frontier, this small weight on the other score breaks ties.
constexpr double kEndWeight = 1e-6;

/// A method must pass the joint bests by more than rounding to take their place.
constexpr double kSameShare = 1e-12;

using InputMask = Eigen::Array<bool, Eigen::Dynamic, 1>;

/// An attribution's shares of some scores, with a column for each.
struct PooledShares {
  InputMask inputs;  ///< those that are in the means
  Matrix resampled;  ///< over those inputs in the first row, and over a resample in each of the others
  Matrix own;        ///< each input's own; NaN where it has none

  [[nodiscard]] Statistics statistics(const Vector& values, const Vector& of_inputs) const {
    return resampled_statistics(values, {of_inputs.begin(), of_inputs.end()}, inputs.count());
  }
  [[nodiscard]] Statistics of_score(Index score) const { return statistics(resampled.col(score), own.col(score)); }
};

/// Pools attributions on a set of scores.
class SharePooler {
 public:
  SharePooler(std::vector<const KeptScore*> scores, const KeptInputs& inputs, Resampling& resampling)
      : scores_(std::move(scores)), resampling_(&resampling), inputs_(std::ssize(inputs.names)) {
    spans_ = own_spans_ = Matrix(inputs_, std::ssize(scores_));
    for (Index i = 0; i < spans_.cols(); ++i) {
      spans_.col(i) = column_of(scores_[i]->spans);
      own_spans_.col(i) = column_of(scores_[i]->own_spans);
    }
  }

  [[nodiscard]] Vector column_of(const ByInput& values) const {
    Vector column = Vector::Constant(inputs_, NAN);
    std::ranges::copy(values, column.begin());
    return column;
  }

  [[nodiscard]] Rises rises_of(const std::string& method) const {
    Rises rises;
    for (const KeptScore* score : scores_)
      rises.push_back(score->methods.contains(method) ? score->methods.at(method) : ByInput());
    return rises;
  }

  [[nodiscard]] InputMask all() const { return InputMask::Constant(inputs_, true); }

  /// Over those of the `allowed` inputs on which the attribution has every score.
  [[nodiscard]] PooledShares pooled(const Rises& rises, const InputMask& allowed) const {
    const Index count = spans_.cols();
    Matrix both(inputs_, 2 * count);
    for (Index i = 0; i < count; ++i) both.col(i) = column_of(rises[i]);
    both.rightCols(count) = spans_;
    const InputMask inputs = allowed && both.array().isFinite().rowwise().all();
    const Matrix sums = resampling_->sums(inputs.replicate(1, 2 * count).select(both, 0));
    PooledShares shares{inputs, sums.leftCols(count).cwiseQuotient(sums.rightCols(count)),
                        inputs.replicate(1, count).select(both.leftCols(count).cwiseQuotient(own_spans_), NAN)};
    for (Index i = 0; i < count; ++i) {
      // Without a signal anywhere, the ratio is one of noise or of rounding.
      if (scores_[i]->counts.without_signal == scores_[i]->counts.floor.count) shares.resampled.col(i).fill(NAN);
    }
    return shares;
  }

  /// The mean share of the scores at `positions`, at each resolution.
  [[nodiscard]] std::vector<ResolutionSummary> resolutions(std::vector<KeptResolution> kept, const InputMask& allowed,
                                                           const std::vector<Index>& positions) const {
    std::ranges::stable_sort(kept, {}, [](const KeptResolution& one) { return std::pair(one.is_finest, one.cells); });
    std::vector<ResolutionSummary> summary;
    for (const KeptResolution& one : kept) {
      const PooledShares shares = pooled(one.rises, allowed);
      const Statistics share = shares.statistics(mean_at(positions, shares.resampled), mean_at(positions, shares.own));
      if (share.mean) summary.push_back({one.cells, one.grid, held_under(1, share)});
    }
    return summary;
  }

  /// The sum of each score's spans over some inputs.
  [[nodiscard]] Vector total_spans(const InputMask& inputs) const {
    return inputs.replicate(1, spans_.cols()).select(spans_, 0).colwise().sum();
  }

  static Vector mean_at(const std::vector<Index>& positions, const Matrix& shares) {
    return shares(Eigen::placeholders::all, positions).rowwise().mean();
  }

  /// These cut an interval off where its number cannot go.
  static Statistics held_under(double most, Statistics statistics) {
    if (statistics.high) statistics.high = std::min(*statistics.high, std::max(most, statistics.mean.value_or(most)));
    return statistics;
  }
  static Statistics held_over(double least, Statistics statistics) {
    if (statistics.low) statistics.low = std::max(*statistics.low, least);
    return statistics;
  }

 private:
  std::vector<const KeptScore*> scores_;
  Resampling* resampling_;
  Index inputs_;
  Matrix spans_;
  Matrix own_spans_;
};

Statistics statistics_of_present(ByInput values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return statistics_of(std::move(values));
}

/// At each weighting, every input takes its best point on the data set's scale. No choice of attributions passes that.
std::vector<std::array<double, 2>> mean_frontier(const KeptTradeoff& pair, const Vector& total_spans) {
  std::vector<std::array<double, 2>> frontier;
  for (Index i = 0; i < kWeightings; ++i) {
    const double weight = std::clamp(static_cast<double>(i) / (kWeightings - 1), kEndWeight, 1 - kEndWeight);
    const auto weighted = [&](const std::array<double, 2>& rise) {
      return weight * rise[0] / total_spans[0] + (1 - weight) * rise[1] / total_spans[1];
    };
    std::array<double, 2> point{};
    for (const auto& points : pair.frontiers) {
      const std::array<double, 2> best = std::ranges::max(points, {}, weighted);
      point = {point[0] + best[0] / total_spans[0], point[1] + best[1] / total_spans[1]};
    }
    if (frontier.empty() || frontier.back() != point) frontier.push_back(point);
  }
  return frontier;
}

std::vector<std::string> least_joint_shares(const ByInput& shares, const std::vector<std::string>& names) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (!std::isnan(shares[i])) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return shares[i]; });
  std::vector<std::string> least;
  for (std::size_t i = 0; i < std::min(kExtremes, order.size()); ++i) least.push_back(names[order[i]]);
  return least;
}

/// Splits the gaps of one trade-off's methods. `with_room` has the positions of the scores that count.
class GapSplitter {
 public:
  GapSplitter(std::vector<Index> with_room, Vector own_joint_shares)
      : with_room_(std::move(with_room)), own_joint_shares_(std::move(own_joint_shares)) {}

  /// Each input's joint best weighs the scores by that input's spans, and the data set by their means, so a method may
  /// pass the joint bests. It then shows that more can be had, and takes their place.
  void keep_better(PooledShares& joint, const PooledShares& method) const {
    if ((method.inputs == joint.inputs).all() && mean_of(method)[0] > mean_of(joint)[0] + kSameShare)
      joint.resampled = method.resampled;
  }

  [[nodiscard]] Statistics joint_share(const PooledShares& joint) const {
    return SharePooler::held_under(1, joint.statistics(joint_mean_of(joint), own_joint_shares_));
  }

  /// `joint` is over the method's inputs.
  [[nodiscard]] GapSummary gap_of(const ShareSummary& names, const PooledShares& method,
                                  const PooledShares& joint) const {
    const Vector joint_share = joint_mean_of(joint);
    Vector own = joint_share - mean_of(method);
    own[0] = std::max(own[0], 0.0);
    const Vector own_joint = method.inputs.select(own_joint_shares_, NAN);
    const Vector own_gaps = own_joint - SharePooler::mean_at(with_room_, method.own);
    GapSummary gap{
        .name = names.name,
        .control = names.control,
        .own = SharePooler::held_over(0, method.statistics(own, (own_gaps.array() < 0).select(0, own_gaps))),
        .unavoidable = SharePooler::held_over(0, method.statistics(1 - joint_share.array(), 1 - own_joint.array()))};
    for (Index i = 0; i < method.own.cols(); ++i) gap.shares.push_back(SharePooler::held_under(1, method.of_score(i)));
    return gap;
  }

 private:
  [[nodiscard]] Vector mean_of(const PooledShares& shares) const {
    return SharePooler::mean_at(with_room_, shares.resampled);
  }
  [[nodiscard]] Vector joint_mean_of(const PooledShares& joint) const {
    const Vector mean = mean_of(joint);
    return (mean.array() > 1).select(1, mean);
  }

  std::vector<Index> with_room_;
  Vector own_joint_shares_;
};

/// Adds the joint share and the methods' gaps.
void add_gaps(const KeptTradeoff& tradeoff, const KeptInputs& inputs, const SharePooler& pooler, PooledShares joint,
              const std::vector<Index>& with_room, TradeoffSummary& summary) {
  const GapSplitter splitter(with_room, pooler.column_of(tradeoff.joint_shares));
  std::vector<PooledShares> methods;
  for (const ShareSummary& method : inputs.methods)
    splitter.keep_better(joint, methods.emplace_back(pooler.pooled(pooler.rises_of(method.name), joint.inputs)));
  summary.joint_share = splitter.joint_share(joint);
  summary.joint_shares.assign(summary.scores.size(), NAN);
  for (const Index i : with_room) summary.joint_shares[i] = joint.resampled(0, i);
  for (std::size_t i = 0; i < methods.size(); ++i) {
    if (methods[i].own(Eigen::placeholders::all, with_room).array().isNaN().colwise().all().any()) continue;
    const bool has_all = (methods[i].inputs == joint.inputs).all();
    PooledShares beside = has_all ? joint : pooler.pooled(tradeoff.joint_best, methods[i].inputs);
    splitter.keep_better(beside, methods[i]);
    summary.methods.push_back(splitter.gap_of(inputs.methods[i], methods[i], beside));
  }
}

}  // namespace

CeilingSummary summary_of(const KeptScore& score, const KeptInputs& inputs, Resampling& resampling) {
  CeilingSummary summary = score.counts;
  summary.floor = statistics_of_present(score.floors);
  summary.best = statistics_of_present(score.bests);
  summary.has_room = summary.without_room == 0 || summary.without_room + summary.without_signal < summary.floor.count;
  const SharePooler pooler({&score}, inputs, resampling);
  for (const ShareSummary& method : inputs.methods) {
    const Statistics share = pooler.pooled(pooler.rises_of(method.name), pooler.all()).of_score(0);
    if (share.mean) summary.methods.push_back({method.name, method.control, SharePooler::held_under(1, share)});
  }
  summary.resolutions = pooler.resolutions(score.resolutions, pooler.all(), {0});
  return summary;
}

TradeoffSummary summary_of(const KeptTradeoff& tradeoff, const KeptInputs& inputs, Resampling& resampling) {
  TradeoffSummary summary = tradeoff.counts;
  summary.rank_agreement = statistics_of(tradeoff.rank_agreements);
  if (tradeoff.joint_best.empty()) return summary;
  std::vector<const KeptScore*> scores;
  for (const std::string& name : summary.scores)
    scores.push_back(&*std::ranges::find(inputs.scores, name, [](const KeptScore& one) { return one.counts.score; }));
  const SharePooler pooler(std::move(scores), inputs, resampling);
  const PooledShares joint = pooler.pooled(tradeoff.joint_best, pooler.all());
  std::vector<Index> with_room;
  for (Index i = 0; i < joint.own.cols(); ++i) {
    if (joint.own.col(i).array().isNaN().all()) {
      summary.without_room.push_back(summary.scores[i]);
    } else {
      with_room.push_back(i);
    }
  }
  if (with_room.size() < 2) {
    summary.certainties.clear();
    return summary;
  }
  add_gaps(tradeoff, inputs, pooler, joint, with_room, summary);
  if (summary.joint_share.count == 1 && tradeoff.last_estimate) {
    summary.joint_share.low = tradeoff.last_estimate->low;
    summary.joint_share.high = std::min(1.0, tradeoff.last_estimate->high);
  }
  summary.most_conflict = least_joint_shares(tradeoff.joint_shares, inputs.names);
  if (summary.scores.size() == 2) summary.frontier = mean_frontier(tradeoff, pooler.total_spans(joint.inputs));
  summary.resolutions = pooler.resolutions(tradeoff.resolutions, joint.inputs, with_room);
  return summary;
}

}  // namespace incompat::detail

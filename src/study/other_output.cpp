// A map that was computed for another class scores worse than chance, which looks like a finding about its method.
#include "games/tensor_game.hpp"
#include "sampling/random.hpp"
#include "study/study.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// A map that correlates this well with the target, on the masks that have been run, is not suspected.
constexpr double kFollowsTarget = 0.2;

constexpr Index kMasks = 48;

/// A map's correlation with the other output must exceed that with the target by this much.
constexpr double kLeastLeadOfOtherOutput = 0.5;

double correlation_between(const Vector& one, const Vector& other) {
  const Vector first = one.array() - one.mean();
  const Vector second = other.array() - other.mean();
  return first.stableNormalized().dot(second.stableNormalized());
}

/// A random map reaches a high correlation more easily with few features, and with many outputs to choose from.
double beyond_chance(Index features, Index outputs) {
  constexpr double kForOneRival = 2.3;
  const double deviations = kForOneRival + std::sqrt(std::log(static_cast<double>(std::max<Index>(1, outputs - 1))));
  return std::clamp(deviations / std::sqrt(static_cast<double>(std::min(features, kMasks))), 0.4, 0.8);
}

std::vector<const MeasuredMethod*> suspects_among(Probe& probe, const std::vector<MeasuredMethod>& methods) {
  std::vector<const MeasuredMethod*> suspects;
  if (std::ranges::none_of(methods, &MeasuredMethod::given) || !probe.target().box.empty()) return suspects;
  const BitRows run = probe.masks_run();
  if (run.rows() < 4) return suspects;  // the study does not mask this model, which may not take masks
  const Vector values = probe.values(run, probe.features());
  for (const MeasuredMethod& method : methods) {
    if (!method.given || method.attribution.values.isZero(0)) continue;
    if (correlation_between(run.times(method.attribution.values), values) < kFollowsTarget) suspects.push_back(&method);
  }
  return suspects;
}

std::string class_name(Index output, const std::vector<std::string>& labels) {
  const std::string number = std::to_string(output);
  const bool has_label = output < std::ssize(labels) && !labels[output].empty() && labels[output] != number;
  return has_label ? number + " (" + labels[output] + ")" : number;
}

}  // namespace

std::vector<Remark> maps_of_other_outputs(Probe& probe, const std::vector<MeasuredMethod>& methods, Index& passes) {
  const std::vector<const MeasuredMethod*> suspects = suspects_among(probe, methods);
  const Index features = std::ssize(probe.active(probe.features()));
  if (suspects.empty() || features < 2) return {};

  // The pool holds the target alone, so these masks go to the game itself.
  BitRows kept(kMasks, probe.features().count());
  for (Index row = 0; row < kMasks; ++row) Random(probe.stream("other outputs"), row).bernoulli(kept, row, 0.5);
  std::vector<Vector> rows;
  play_masks(probe.game(), kept, probe.batch(), [&](const Outputs& batch) {
    for (Index row = 0; row < batch.values.rows(); ++row) rows.emplace_back(batch.values.row(row));
  });
  const Index turns = probe.game().rows_per_mask();
  passes += kMasks * turns;
  const auto is_usable = [&](const Vector& row) { return row.size() == rows[0].size() && row.allFinite(); };
  if (std::ssize(rows) != kMasks * turns || !std::ranges::all_of(rows, is_usable)) return {};
  const bool has_one_output = rows[0].size() == 1;
  const Index target = has_one_output ? 0 : probe.target().index;
  Matrix outputs = Matrix::Zero(kMasks, rows[0].size());
  for (Index row = 0; row < std::ssize(rows); ++row) outputs.row(row / turns) += rows[row];
  if (has_one_output && probe.classes() == 2 && probe.target().index == 0) outputs *= -1;
  Matrix ranks(outputs.rows(), outputs.cols());
  for (Index i = 0; i < ranks.cols(); ++i) ranks.col(i) = ranks_of(outputs.col(i));

  std::vector<Remark> remarks;
  for (const MeasuredMethod* map : suspects) {
    const Vector sums = ranks_of(kept.times(map->attribution.values));
    Vector follows(outputs.cols());
    // The correlation is taken on ranks, since a probability is far from linear.
    for (Index i = 0; i < follows.size(); ++i) follows[i] = correlation_between(sums, ranks.col(i));
    Index best = 0;
    const double of_other = has_one_output ? -follows[0] : follows.maxCoeff(&best);
    if (of_other < beyond_chance(features, outputs.cols()) || of_other < follows[target] + kLeastLeadOfOtherOutput) {
      continue;
    }
    const std::string other = has_one_output ? "or has the opposite sign" : class_name(best, probe.model().labels);
    remarks.push_back({phrase("'{}' seems to explain another class, {}, so its scores on the target mislead. Pass the "
                              "class that it was made for as [[target]].",
                              map->name, other),
                       Severity::kWarning});
  }
  return remarks;
}

}  // namespace incompat::detail

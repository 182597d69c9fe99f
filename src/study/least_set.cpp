#include "study/least_set.hpp"

#include "study/resampling.hpp"
#include "study/statistics.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

constexpr double kCovering = 0.9;

/// Means that are closer than this share of their size differ by rounding alone.
constexpr double kEqualMeans = 1e-9;

/// A resample with nothing to judge by shows nothing, and so counts as 0.
std::optional<Estimate> estimate_of(const Vector& numerators, const Vector& denominators) {
  if (!(denominators[0] > 0)) return std::nullopt;
  const Vector ratios = (denominators.array() > 0).select(numerators.cwiseQuotient(denominators), 0);
  std::vector<double> sorted(ratios.begin() + 1, ratios.end());
  std::ranges::sort(sorted);
  return Estimate{ratios[0], quantile_of(sorted, 0.025), quantile_of(sorted, 0.975)};
}

/// A score's sums, in the sample and in each resample.
struct Resampled {
  Matrix gaps;  ///< between the means of each pair of methods; 0 for a tie, and where one has no value
  Matrix at_bests{};
  Vector ranges{};
};

Resampled resampled(const ScoreTable& score, Resampling& resampling) {
  const Index methods = score.of_methods.cols();
  const auto lacks = score.of_methods.array().isNaN();
  const Index more = score.ranges.size() > 0 ? 1 + score.at_bests.cols() : 0;
  Matrix columns(score.of_methods.rows(), 2 * methods + more);
  columns.leftCols(2 * methods) << lacks.select(0, score.of_methods), (!lacks).cast<double>().matrix();
  if (more > 0) columns.rightCols(more) << score.ranges, score.at_bests;
  const Matrix sums = resampling.sums(columns);

  const Eigen::ArrayXXd means = sums.leftCols(methods).array() / sums.middleCols(methods, methods).array();
  Resampled found{Matrix(sums.rows(), methods * (methods - 1) / 2)};
  for (Index i = 0, pair = 0; i < methods; ++i) {
    for (Index j = 0; j < i; ++j) {
      const Eigen::ArrayXd gap = means.col(i) - means.col(j);
      found.gaps.col(pair++) = (gap.abs() > kEqualMeans * means.col(i).abs()).select(gap, 0);
    }
  }
  if (more == 0) return found;
  found.ranges = sums.col(2 * methods);
  found.at_bests = sums.rightCols(more - 1);
  return found;
}

using Graph = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// Branch and bound. Some chosen score must cover the one that the fewest can, so the branches stay few.
class CoverSearch {
 public:
  CoverSearch(Graph covers, Vector costs)
      : covers_(std::move(covers)), costs_(std::move(costs)), best_(indices_below(costs_.size())) {
    Order chosen;
    extend(chosen, Flags::Constant(costs_.size(), true), Flags::Constant(costs_.size(), true));
    std::ranges::sort(best_);
  }

  [[nodiscard]] const Order& best() const { return best_; }

 private:
  using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

  [[nodiscard]] std::pair<std::size_t, double> size_of(const Order& set) const {
    return {set.size(), costs_(set).sum()};
  }

  /// Returns a lower bound on the scores still to choose: open scores that share no cover each need their own.
  [[nodiscard]] std::size_t least_more(const Flags& open, const Flags& allowed) const {
    std::size_t count = 0;
    Flags taken = Flags::Constant(open.size(), false);
    for (Index score = 0; score < open.size(); ++score) {
      if (!open[score] || (covers_.col(score) && taken).any()) continue;
      taken = taken || (covers_.col(score) && allowed);
      ++count;
    }
    return count;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the set is large
  void extend(Order& chosen, const Flags& open, Flags allowed) {
    if (std::pair(chosen.size() + least_more(open, allowed), costs_(chosen).sum()) >= size_of(best_)) return;
    if (!open.any()) {
      best_ = chosen;
      return;
    }
    const Eigen::ArrayXd choices = covers_.cast<double>().matrix().transpose() * allowed.cast<double>().matrix();
    Index hardest = 0;
    open.select(choices, HUGE_VAL).minCoeff(&hardest);
    for (Index score = 0; score < open.size(); ++score) {
      if (!allowed[score] || !covers_(score, hardest)) continue;
      allowed[score] = false;  // every set with it is seen in this branch
      chosen.push_back(score);
      extend(chosen, open && !covers_.row(score).transpose(), allowed);
      chosen.pop_back();
    }
  }

  Graph covers_;
  Vector costs_;
  Order best_;
};

std::vector<Cover> least_cover(const Graph& covers, const std::vector<ScoreTable>& scores) {
  const Index count = std::ssize(scores);
  const Order chosen =
      CoverSearch(covers, Vector::NullaryExpr(count, [&](Index i) { return scores[i].passes; })).best();
  std::vector<Cover> set;
  for (const Index score : chosen) {
    Cover& cover = set.emplace_back(Cover{scores[score].name});
    for (Index other = 0; other < count; ++other) {
      if (covers(score, other) && !std::ranges::binary_search(chosen, other))
        cover.stands_for.push_back(scores[other].name);
    }
  }
  return set;
}

bool is_usable(const ScoreTable& score) {
  return ((!score.of_methods.array().isNaN()).colwise().count() >= kLeastInputsForSet).count() >= kLeastMethodsForSet;
}

bool tells_methods_apart(const ScoreTable& score) {
  return std::ranges::any_of(indices_below(score.of_methods.rows()), [&](Index input) {
    const double least = score.of_methods.row(input).minCoeff<Eigen::PropagateNumbers>();
    return score.of_methods.row(input).maxCoeff<Eigen::PropagateNumbers>() - least > kEqualMeans * std::abs(least);
  });
}

}  // namespace

LeastSet least_set_of(std::vector<ScoreTable> scores) {
  LeastSet set;
  if (scores.empty()) return set;
  set.inputs = scores[0].of_methods.rows();
  set.methods = scores[0].of_methods.cols();
  if (set.inputs < kLeastInputsForSet || set.methods < kLeastMethodsForSet) return set;

  Order columns;  // of the scores that stay, in `at_bests`
  std::vector<ScoreTable> usable;
  std::vector<Resampled> sums;
  Resampling resampling(set.inputs);
  for (Index i = 0; i < std::ssize(scores); ++i) {
    if (!is_usable(scores[i])) {
      set.left_out.push_back(scores[i].name);
      continue;
    }
    if (!scores[i].has_room.value_or(tells_methods_apart(scores[i]))) {
      set.without_room.push_back(scores[i].name);
      continue;
    }
    if (scores[i].ranges.size() == 0) set.without_best.push_back(scores[i].name);
    columns.push_back(i);
    sums.push_back(resampled(scores[i], resampling));
    usable.push_back({scores[i].name, scores[i].passes});
  }

  const Index count = std::ssize(usable);
  if (count == 0) return set;
  Graph agrees = Matrix::Identity(count, count).cast<bool>();
  Graph covers = agrees;
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) {
      if (a == b) continue;
      Redundancy& found = set.evidence.emplace_back(Redundancy{usable[a].name, usable[b].name});
      found.agreement = estimate_of(sums[a].gaps.cwiseSign().cwiseProduct(sums[b].gaps).rowwise().sum(),
                                    sums[b].gaps.cwiseAbs().rowwise().sum());
      const bool have_bests = sums[a].ranges.size() > 0 && sums[b].ranges.size() > 0;
      if (have_bests) found.transfer = estimate_of(sums[b].at_bests.col(columns[a]), sums[b].ranges);
      agrees(a, b) = found.agrees = found.agreement && found.agreement->low >= kCovering;
      covers(a, b) = found.covers = found.agrees && (!found.transfer || found.transfer->low >= kCovering);
    }
  }
  set.scores = least_cover(covers, usable);
  set.by_agreement = least_cover(agrees, usable);
  return set;
}

}  // namespace incompat::detail

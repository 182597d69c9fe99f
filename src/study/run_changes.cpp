#include "study/run_changes.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

#include "study/resampling.hpp"
#include "study/statistics.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Models compute in float32, so a change under this share of the numbers is rounding, however steady it is.
constexpr double kLeastChange = 1e-6;

using InputPositions = std::vector<Index>;

Vector padded_to(Index inputs, const ByInput& values) {
  Vector column = Vector::Constant(inputs, NAN);
  std::ranges::copy(values, column.begin());
  return column;
}

InputPositions finite_in_all(const std::vector<Vector>& columns) {
  InputPositions inputs;
  for (Index i = 0; i < columns[0].size(); ++i) {
    if (std::ranges::all_of(columns, [&](const Vector& column) { return std::isfinite(column[i]); }))
      inputs.push_back(i);
  }
  return inputs;
}

PairedTest students_test_of(double value, double error, Index inputs, double size) {
  if (inputs < 2 || !std::isfinite(error)) return {value};
  const boost::math::students_t law(static_cast<double>(inputs - 1));
  const double reach = quantile(law, 0.975) * error;
  double p = 1;
  if (std::abs(value) > kLeastChange * size) p = error > 0 ? 2 * cdf(law, -std::abs(value) / error) : 0;
  return {value, value - reach, value + reach, p};
}

PairedTest mean_change_of(const Vector& first, const Vector& second) {
  const Vector changes = second - first;
  const auto count = static_cast<double>(changes.size());
  const double error = std::sqrt((changes.array() - changes.mean()).square().sum() / (count * (count - 1)));
  PairedTest test = students_test_of(changes.mean(), error, changes.size(),
                                     std::max(first.cwiseAbs().mean(), second.cwiseAbs().mean()));
  // A score of hits and misses can turn on all of a few inputs by chance. There is then no spread, and signs decide.
  if (test.p < 1 && first.maxCoeff() == first.minCoeff() && second.maxCoeff() == second.minCoeff())
    test.p = std::exp2(1 - count);
  return test;
}

/// `tests` are some of a family, whose other members have a p of 1.
template <class Test>
void correct_within_family(const std::vector<Test*>& tests, Index family) {
  std::vector<std::optional<double>> ps(family, 1.0);
  std::ranges::transform(tests, ps.begin(), &Test::p);
  ps = holm_corrected(std::move(ps));
  for (std::size_t i = 0; i < tests.size(); ++i) tests[i]->p_holm = ps[i].value_or(1);
}

template <class Item, class Name>
const Item* item_named(const std::vector<Item>& items, const std::string& name, const Name& name_of) {
  const auto found = std::ranges::find(items, name, name_of);
  return found == items.end() ? nullptr : &*found;
}

template <class Item, class Name>
std::vector<std::string> names_only_in(const std::vector<Item>& own, const std::vector<Item>& other,
                                       const Name& name_of) {
  std::vector<std::string> names;
  for (const Item& item : own) {
    if (item_named(other, std::invoke(name_of, item), name_of) == nullptr) names.push_back(std::invoke(name_of, item));
  }
  return names;
}

const KeptScore* kept_score_named(const KeptInputs& run, const std::string& name) {
  return item_named(run.scores, name, [](const KeptScore& score) { return score.counts.score; });
}

/// One run's side of a share: some scores, and the attribution whose mean share of them is wanted.
struct ShareSide {
  std::vector<const KeptScore*> scores{};
  Rises rises{};
};

class ChangeFinder {
 public:
  ChangeFinder(const RunNumbers& first, const RunNumbers& second)
      : runs_{&first.tradeoffs.kept(), &second.tradeoffs.kept()},
        inputs_(std::ssize(runs_[0]->names)),
        resampling_(runs_[0]->scores.empty() ? 0 : inputs_) {
    found_.inputs = inputs_;
    const std::vector<ValuesOnScore> before = first.standings.values();
    const std::vector<ValuesOnScore> after = second.standings.values();
    found_.own_methods = {names_only_in(runs_[0]->methods, runs_[1]->methods, &ShareSummary::name),
                          names_only_in(runs_[1]->methods, runs_[0]->methods, &ShareSummary::name)};
    found_.own_scores = {names_only_in(before, after, &ValuesOnScore::score),
                         names_only_in(after, before, &ValuesOnScore::score)};
    for (const ValuesOnScore& score : before) {
      const ValuesOnScore* other = item_named(after, score.score, &ValuesOnScore::score);
      if (other == nullptr) continue;
      require(score.higher_is_better == other->higher_is_better,
              "higher is better on {} in one run, and lower in the other. Give two different scores two names.",
              score.score);
      add_scores(score, *other);
      add_range(score.score);
    }
    for (const KeptTradeoff& one : first.tradeoffs.kept_tradeoffs()) {
      for (const KeptTradeoff& other : second.tradeoffs.kept_tradeoffs()) {
        if (std::ranges::is_permutation(one.counts.scores, other.counts.scores)) add_joint_share({&one, &other});
      }
    }
    correct();
  }

  [[nodiscard]] const RunChanges& found() const { return found_; }

 private:
  /// Returns whether any input has both values.
  bool add_mean(RunChange row, const Vector& first, const Vector& second) {
    const InputPositions inputs = finite_in_all({first, second});
    if (inputs.empty()) return false;
    row.inputs = std::ssize(inputs);
    row.first = first(inputs).mean();
    row.second = second(inputs).mean();
    row.change = mean_change_of(first(inputs), second(inputs));
    found_.changes.push_back(std::move(row));
    return true;
  }

  void add_scores(const ValuesOnScore& first, const ValuesOnScore& second) {
    MethodOrder order{first.score, first.higher_is_better};
    const double direction = first.higher_is_better ? 1 : -1;
    std::vector<const ShareSummary*> methods;
    std::map<std::string, std::array<double, 2>> means;
    for (const ShareSummary& method : runs_[0]->methods) {
      const std::string& name = method.name;
      if (!first.methods.contains(name) || !second.methods.contains(name) ||
          !add_mean({Quantity::kScore, {first.score}, name}, first.methods.at(name), second.methods.at(name))) {
        continue;
      }
      means[name] = {found_.changes.back().first, found_.changes.back().second};
      for (const ShareSummary* rival : methods) {
        if (!method.control || !rival->control) add_pair(order, rival->name, name, first, second);
      }
      methods.push_back(&method);
      order.first.push_back(name);
    }
    order.second = order.first;
    std::ranges::stable_sort(order.first, {}, [&](const std::string& name) { return -direction * means[name][0]; });
    std::ranges::stable_sort(order.second, {}, [&](const std::string& name) { return -direction * means[name][1]; });
    if (order.pairs > 0) found_.orders.push_back(std::move(order));
  }

  static void add_pair(MethodOrder& order, const std::string& one, const std::string& other, const ValuesOnScore& first,
                       const ValuesOnScore& second) {
    const std::vector<Vector> values{first.methods.at(other), first.methods.at(one), second.methods.at(other),
                                     second.methods.at(one)};
    const InputPositions inputs = finite_in_all(values);
    if (inputs.empty()) return;
    ++order.pairs;
    const auto lead_at = [&](std::size_t i) {
      PairedTest lead = mean_change_of(values[i](inputs), values[i + 1](inputs));
      if (std::abs(lead.value) <= kLeastChange * values[i](inputs).cwiseAbs().mean()) lead.value = 0;
      return lead;
    };
    const PairedTest before = lead_at(0);
    const PairedTest after = lead_at(2);
    if (before.value == 0 || after.value == 0 || (before.value > 0) == (after.value > 0)) return;
    const bool one_led = (before.value > 0) == order.higher_is_better;
    order.swaps.push_back({one_led ? one : other, one_led ? other : one, std::ssize(inputs), std::abs(before.value),
                           std::abs(after.value), std::max(before.p, after.p)});
  }

  void add_range(const std::string& name) {
    const KeptScore* first = kept_score_named(*runs_[0], name);
    const KeptScore* second = kept_score_named(*runs_[1], name);
    if (first == nullptr || second == nullptr) {
      if (first != second) found_.without_shares.push_back(name);
      return;
    }
    const bool found =
        first->counts.certainties.contains(Certainty::kFound) || second->counts.certainties.contains(Certainty::kFound);
    add_mean({Quantity::kFloor, {name}}, padded_to(inputs_, first->floors), padded_to(inputs_, second->floors));
    add_mean({.quantity = Quantity::kBest, .scores = {name}, .found = found}, padded_to(inputs_, first->bests),
             padded_to(inputs_, second->bests));
    if (first->own_spans.empty() || second->own_spans.empty()) {
      found_.without_shares.push_back(name);
      return;
    }
    for (const ShareSummary& method : runs_[0]->methods) {
      if (!first->methods.contains(method.name) || !second->methods.contains(method.name)) continue;
      const std::array sides{ShareSide{{first}, {first->methods.at(method.name)}},
                             ShareSide{{second}, {second->methods.at(method.name)}}};
      const InputPositions inputs = inputs_of(sides);
      add_share({.quantity = Quantity::kShare, .scores = {name}, .method = method.name, .found = found}, sides, inputs,
                {resampled_share(sides[0], inputs), resampled_share(sides[1], inputs)});
    }
  }

  /// The joint share is a mean over the scores that have room. It is compared only where those are the same two or
  /// more.
  void add_joint_share(const std::array<const KeptTradeoff*, 2>& tradeoffs) {
    std::array<ShareSide, 2> sides;
    std::array<std::vector<std::string>, 2> with_room;
    RunChange row{Quantity::kJointShare, tradeoffs[0]->counts.scores};
    for (std::size_t run = 0; run < 2; ++run) {
      const KeptTradeoff& tradeoff = *tradeoffs.at(run);
      for (std::size_t i = 0; i < tradeoff.joint_best.size(); ++i) {
        const KeptScore* score = kept_score_named(*runs_.at(run), tradeoff.counts.scores[i]);
        if (score == nullptr || score->own_spans.empty()) continue;
        sides.at(run).scores.push_back(score);
        sides.at(run).rises.push_back(tradeoff.joint_best[i]);
        with_room.at(run).push_back(score->counts.score);
      }
      row.found = row.found || tradeoff.counts.certainties.contains(Certainty::kFound);
    }
    if (with_room[0].size() < 2 || !std::ranges::is_permutation(with_room[0], with_room[1])) return;
    const InputPositions inputs = inputs_of(sides);
    add_share(std::move(row), sides, inputs,
              {resampled_joint_share(*runs_[0], sides[0], inputs), resampled_joint_share(*runs_[1], sides[1], inputs)});
  }

  [[nodiscard]] InputPositions inputs_of(const std::array<ShareSide, 2>& sides) const {
    std::vector<Vector> columns;
    for (const ShareSide& side : sides) {
      for (const ByInput& rises : side.rises) columns.push_back(padded_to(inputs_, rises));
      for (const KeptScore* score : side.scores) columns.push_back(padded_to(inputs_, score->spans));
    }
    return finite_in_all(columns);
  }

  /// The share over `inputs`, and then over each resample. It is NaN if the attribution lacks one of them.
  [[nodiscard]] Vector resampled_share(const ShareSide& side, const InputPositions& inputs) {
    const Index count = std::ssize(side.scores);
    Matrix columns = Matrix::Zero(inputs_, 2 * count);
    for (Index i = 0; i < count; ++i) {
      columns(inputs, i) = padded_to(inputs_, side.rises[i])(inputs);
      columns(inputs, count + i) = padded_to(inputs_, side.scores[i]->spans)(inputs);
    }
    const Matrix sums = resampling_.sums(columns);
    return sums.leftCols(count).cwiseQuotient(sums.rightCols(count)).rowwise().mean();
  }

  /// As in a report, a method that passes the joint bests takes their place.
  [[nodiscard]] Vector resampled_joint_share(const KeptInputs& run, ShareSide side, const InputPositions& inputs) {
    Vector best = resampled_share(side, inputs);
    for (const ShareSummary& method : run.methods) {
      for (std::size_t i = 0; i < side.scores.size(); ++i) {
        const std::map<std::string, ByInput>& rises = side.scores[i]->methods;
        side.rises[i] = rises.contains(method.name) ? rises.at(method.name) : ByInput();
      }
      if (Vector share = resampled_share(side, inputs); share[0] > best[0] + kFloat64) best = std::move(share);
    }
    return (best.array() > 1).select(1, best);
  }

  /// Inputs without a signal or room weigh next to nothing in a share, so they add no degree of freedom.
  [[nodiscard]] Index informative_among(const InputPositions& inputs, const ShareSide& side) const {
    Index fewest = inputs_;
    for (const KeptScore* score : side.scores)
      fewest = std::min(fewest, padded_to(inputs_, score->own_spans)(inputs).array().isFinite().count());
    return fewest;
  }

  void add_share(RunChange row, const std::array<ShareSide, 2>& sides, const InputPositions& inputs,
                 const std::array<Vector, 2>& shares) {
    const Vector changes = shares[1] - shares[0];
    const Index informative = std::min(informative_among(inputs, sides[0]), informative_among(inputs, sides[1]));
    if (informative == 0 || !std::isfinite(changes[0])) return;
    const Vector resampled = changes(finite_in_all({changes}));
    const auto count = static_cast<double>(informative);
    // A bootstrap's variance of a mean falls short of Student's by this factor.
    const double variance = (resampled.array() - resampled.mean()).square().mean() * count / (count - 1);
    row.inputs = std::ssize(inputs);
    row.first = shares[0][0];
    row.second = shares[1][0];
    row.change = students_test_of(changes[0], std::sqrt(variance), informative, 1);
    found_.changes.push_back(std::move(row));
  }

  void correct() {
    std::vector<PairedTest*> changes;
    for (RunChange& row : found_.changes) {
      if (!std::isnan(row.change.p)) changes.push_back(&row.change);
    }
    correct_within_family(changes, std::ssize(changes));
    std::vector<SwappedPair*> swaps;
    Index pairs = 0;
    for (MethodOrder& order : found_.orders) {
      pairs += order.pairs;
      for (SwappedPair& swap : order.swaps) {
        if (!std::isnan(swap.p)) swaps.push_back(&swap);
      }
    }
    correct_within_family(swaps, pairs);
  }

  std::array<const KeptInputs*, 2> runs_;
  Index inputs_;
  Resampling resampling_;
  RunChanges found_;
};

}  // namespace

std::vector<ValuesOnScore> Standings::values() const {
  std::vector<ValuesOnScore> all;
  for (RankedScores scores : rankings_) {
    scores.reduce_records();
    ValuesOnScore& values = all.emplace_back(ValuesOnScore{scores.metric, scores.higher_is_better});
    for (const auto& [name, method] : scores.methods) {
      Vector& column = values.methods[name] = Vector::Constant(static_cast<Index>(inputs_), NAN);
      for (const auto& [input, value] : method.by_input) column[static_cast<Index>(input)] = value;
    }
  }
  return all;
}

RunChanges changes_between(const RunNumbers& first, const RunNumbers& second) {
  return ChangeFinder(first, second).found();
}

}  // namespace incompat::detail

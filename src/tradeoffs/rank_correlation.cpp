#include "tradeoffs/rank_correlation.hpp"

#include "analysis/correlation.hpp"
#include "support/ranks.hpp"
#include "tradeoffs/candidates.hpp"
#include "tradeoffs/joint_solvers.hpp"
#include "tradeoffs/order_searches.hpp"
#include "tradeoffs/rank_search.hpp"

namespace incompat::detail {
namespace {

/// So many searches are made for a best or a compromise, each from one of the leading candidates.
constexpr std::size_t kAnnealings = 3;

/// Pearson's correlation with the same ranks says whether there is a signal, and its form guides the joint solvers. But
/// every candidate gets its true score, and the best is what a search finds.
class RankCorrelationObjective final : public Objective {
 public:
  RankCorrelationObjective(const Probe& probe, const std::string& name, const CorrelationDraws& draws)
      : Objective(name, Better::kHigher, probe),
        linear_(draws, probe.active(probe.features()), /*input_has_effect=*/false),
        search_(draws, probe.active(probe.features())) {}

  std::optional<double> score(Probe& /*probe*/, const Vector& attribution) const override {
    const double found = search_.correlation(attribution);
    return has_signal() && std::isfinite(found) ? std::optional(std::clamp(found, -1.0, 1.0)) : std::nullopt;
  }

  Cost cost() const override { return {.is_free = true}; }
  Structure structure() const override { return {.form = has_signal() ? &linear_.form().form() : nullptr}; }
  std::optional<Estimate> floor(TradeoffProblem& /*problem*/) const override { return Estimate{}; }

  std::optional<Outcome> obstacle(const TradeoffProblem& /*problem*/) const override {
    if (has_signal()) return std::nullopt;
    return linear_.signal() == Signal::kNone ? Outcome::kNoSignal : Outcome::kTooFewDraws;
  }

  void propose(TradeoffProblem& problem) const override {
    if (!has_signal()) return;
    // A feature that changes nothing is best at exactly 0, and least squares on drawn sets only comes near that.
    Vector fitted = problem.builder().spread_out(linear_.form().form().optimum());
    const Order by_size = descending_order(-fitted.cwiseAbs());
    for (Index zeros = 0; zeros < fitted.size(); ++zeros) {
      const Index left = fitted.size() - zeros;
      if (zeros == 0 || left <= kMostKeptAlone) problem.add(fitted);
      fitted[by_size[zeros]] = 0;
    }
    Random random(hash_bytes(name(), problem.stream()), 0);
    for (const Vector& start : leaders_on(problem, problem.position_of(*this), kAnnealings))
      problem.propose(*this, search_.anneal(start, random));
  }

  void propose_compromises(TradeoffProblem& problem, const ObjectiveSet& set) const override {
    const Candidate* leader = problem.best_on(*this);
    const ObjectiveSet rankings = rankings_in(problem, set);
    const SharedOrderSearch* orders = problem.searches().of_all(rankings);
    if (leader == nullptr) return;
    if (orders == nullptr || !orders->has_orders() || rankings.size() + 1 != problem.usable(set).size())
      return Objective::propose_compromises(problem, set);

    const double own_best = leader->scores[problem.position_of(*this)].value();
    problem.add_scored(Vector(leader->values), set, {});  // it may have ties, which the search below avoids
    // An order whose masks the search has not run is ruled out, so this takes no passes.
    const RankSearch::Bonus shares_of_rankings = [&](const Vector& values) {
      double sum = 0;
      for (const std::size_t i : rankings) {
        const OrderCeiling& range = orders->ceiling(i);
        sum += (orders->known_score(values, i).value_or(NAN) - range.floor.value) / (range.best - range.floor.value);
      }
      return own_best * sum;
    };
    std::multimap<double, Vector, std::greater<>> starts;
    const auto consider = [&](const Vector& values) {
      const double merit = search_.correlation(values) + shares_of_rankings(values);
      if (std::isfinite(merit) && !starts.contains(merit)) starts.emplace(merit, values);
    };
    const Vector own = problem.builder().untied(problem.best_on(*this)->values);
    for (const Candidate& candidate : problem.candidates()) {
      consider(problem.builder().untied(candidate.values));
      consider(problem.builder().rearranged(own, problem.builder().order_of(candidate.values)));
    }
    Random random(hash_bytes(name(), problem.stream()), std::ssize(problem.candidates()));
    auto start = starts.begin();
    for (std::size_t i = 0; i < kAnnealings && start != starts.end(); ++i, ++start)
      problem.add(search_.anneal(start->second, random, shares_of_rankings), set);
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    Best found = has_signal() ? Objective::best(problem).value_or(Best{}) : Best{.value = linear_.best()};
    if (has_signal() && are_tied(found.value, 1)) found.certainty = Certainty::kExact;
    found.is_noisy = linear_.is_noisy();
    found.tested_against_floor = true;
    return found;
  }

 private:
  static constexpr Index kMostKeptAlone = 16;

  [[nodiscard]] bool has_signal() const { return linear_.signal() == Signal::kClear; }

  Correlation linear_;
  RankSearch search_;
};

}  // namespace

std::shared_ptr<const Objective> rank_correlation_objective(const Probe& probe, const std::string& name,
                                                            const CorrelationDraws& draws) {
  return std::make_shared<RankCorrelationObjective>(probe, name, draws);
}

}  // namespace incompat::detail

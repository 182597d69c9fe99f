// A score of the ranking, such as the Deletion area. It is a sum over the top sets of an order, so its floor and its
// best come from a search for orders.
#include "scores/work.hpp"
#include "tradeoffs/objectives.hpp"
#include "tradeoffs/order_searches.hpp"

namespace incompat::detail {
namespace {

class RankingObjective final : public RegistryObjective {
 public:
  RankingObjective(const Probe& probe, const ScoreChoice& choice, RankedGame game)
      : RegistryObjective(probe, choice),
        game_(std::move(game)),
        cost_(cost_of(choice, work_of(probe, choice, nullptr), true)) {}

  Cost cost() const override { return cost_; }
  Structure structure() const override { return {.top_sets = &game_}; }

  std::optional<double> score_candidate(TradeoffProblem& problem, const Vector& attribution,
                                        Spending spending) const override {
    const auto [search, position] = place_in(problem);
    if (!search.has_orders()) return std::nullopt;
    const std::optional<double> known = cost_.is_free ? std::nullopt : search.known_score(attribution, position);
    return known ? known : problem.pay_for_score(*this, attribution, spending);
  }

  void propose(TradeoffProblem& problem) const override {
    const auto [search, position] = place_in(problem);
    if (search.has_orders()) problem.propose(*this, search.attribution_of(search.ceiling(position).order));
  }

  /// The joint solvers make a ranking's compromises.
  void propose_compromises(TradeoffProblem& /*problem*/, const ObjectiveSet& /*set*/) const override {}

  std::optional<Estimate> floor(TradeoffProblem& problem) const override {
    const auto [search, position] = place_in(problem);
    return search.ceiling(position).floor;
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    const SharedOrderSearch& search = place_in(problem).search;
    if (!search.has_orders()) return std::nullopt;
    Best found = Objective::best(problem).value_or(Best{});
    found.certainty = search.solver().certainty();
    found.tested_against_floor = true;
    return found;
  }

  std::optional<Outcome> obstacle(const TradeoffProblem& problem) const override {
    if (!problem.searches().have_run()) return std::nullopt;
    const auto [search, position] = place_in(problem);
    if (!search.has_orders()) return Outcome::kTooFewDraws;
    if (search.ceiling(position).has_signal) return std::nullopt;
    return search.ceiling(position).is_flat ? Outcome::kNoSignal : Outcome::kTooFewDraws;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override {
    const auto [search, position] = place_in(problem);
    return search.attribution_of(search.best_with_random_ties(position, hash_bytes(name(), problem.stream())));
  }

 private:
  struct Place {
    const SharedOrderSearch& search;
    std::size_t position;
  };

  /// Returns the search that has this score, and the position by which that search knows it.
  Place place_in(const TradeoffProblem& problem) const {
    const std::size_t position = problem.position_of(*this);
    return {problem.searches().of(position), position};
  }

  RankedGame game_;
  Cost cost_;
};

}  // namespace

ObjectivePointer ranking_objective(const Probe& probe, const ScoreChoice& choice, RankedGame game) {
  return std::make_shared<RankingObjective>(probe, choice, std::move(game));
}

}  // namespace incompat::detail

// The objectives that a registry's scores become, and the choice among them.
#include "tradeoffs/objectives.hpp"

#include "analysis/correlation.hpp"
#include "methods/abilities.hpp"
#include "metrics/sample_options.hpp"
#include "scores/score.hpp"
#include "scores/work.hpp"
#include "tradeoffs/candidates.hpp"
#include "tradeoffs/order_searches.hpp"
#include "tradeoffs/rank_correlation.hpp"
#include "tradeoffs/result_helpers.hpp"

namespace incompat {
namespace detail {
namespace {

/// Returns the cost of one score. `is_known` says that an estimate of 0 passes can be trusted.
Objective::Cost cost_of(const ScoreChoice& choice, double passes, bool is_known) {
  return {.passes = passes, .is_free = passes == 0 && is_known, .bypasses_probe = !choice.entry->about.built_in};
}

/// The base of the objectives whose name, direction and score are those of a registry's entry.
class RegistryObjective : public Objective {
 public:
  RegistryObjective(const Probe& probe, const ScoreChoice& choice, Cost cost)
      : Objective(choice.label, choice.entry->higher_is_better ? Better::kHigher : Better::kLower, probe),
        choice_(choice),
        cost_(cost) {}

  std::optional<double> score(Probe& probe, const Vector& attribution) const override {
    return incompat::score(probe, choice_, {&attribution}).value;
  }

  Cost cost() const override { return cost_; }

 private:
  ScoreChoice choice_;
  Cost cost_;
};

/// A score of the ranking, such as the Deletion area. It is a sum over the top sets of an order, so its floor and its
/// best come from a search for orders.
class RankingObjective final : public RegistryObjective {
 public:
  RankingObjective(const Probe& probe, const ScoreChoice& choice, RankedGame game)
      : RegistryObjective(probe, choice, cost_of(choice, work_of(probe, choice, nullptr), true)),
        game_(std::move(game)) {}

  Structure structure() const override { return {.top_sets = &game_}; }

  std::optional<double> score_candidate(TradeoffProblem& problem, const Vector& attribution,
                                        Spending spending) const override {
    const auto [search, position] = place_in(problem);
    if (!search.has_orders()) return std::nullopt;
    const std::optional<double> known = cost().is_free ? std::nullopt : search.known_score(attribution, position);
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
    found.span = search.solver().span_of(search.index_of(place_in(problem).position));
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
};

ConflictMap conflict_between(const Correlation& first, const Correlation& second, const AttributionBuilder& builder) {
  const Finding finding = assess(first.form(), second.form(), {.most_pictured = kMostPictured});
  ConflictMap map{.index = finding.plain.index,
                  .modes = finding.plain.modes,
                  .bands = bands_of(finding),
                  .feature_map = builder.spread_out(finding.feature_map),
                  .map_from_halves = finding.map_from_halves,
                  .pictures_are_noise = finding.pictures_are_noise};
  for (BandResult& band : map.bands) {
    if (band.picture.size() > 0) band.picture = builder.spread_out(band.picture);
  }
  return map;
}

/// A correlation between an attribution's sums over sets and the sets' effects. Its floor is 0, and both its best and
/// its trade-off with another correlation have closed forms; analysis/correlation.hpp derives them.
class CorrelationObjective final : public RegistryObjective {
 public:
  CorrelationObjective(const Probe& probe, const ScoreChoice& choice, Correlation correlation)
      : RegistryObjective(probe, choice, Cost{}), correlation_(std::move(correlation)) {}

  Structure structure() const override {
    return {.form = has_signal() ? &form() : nullptr, .correlation = &correlation_};
  }

  /// A candidate that was fitted to the draws would overstate its correlation on them, so its cosine with the optimum
  /// is used instead.
  std::optional<double> score_candidate(TradeoffProblem& problem, const Vector& attribution,
                                        Spending /*spending*/) const override {
    if (!has_signal()) return std::nullopt;
    return correlation_.best() * cosine_with_optimum(form(), attribution(problem.builder().active()));
  }

  void propose(TradeoffProblem& problem) const override {
    if (has_signal()) problem.add(optimum_in(problem), problem.black_boxes(problem.all()));
  }

  /// The joint solvers make a correlation's compromises.
  void propose_compromises(TradeoffProblem& /*problem*/, const ObjectiveSet& /*set*/) const override {}

  std::optional<Estimate> floor(TradeoffProblem& /*problem*/) const override { return Estimate{}; }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    return Best{.value = std::max(Objective::best(problem).value_or(Best{}).value, correlation_.best()),
                .certainty = correlation_.is_sampled() ? Certainty::kEstimated : Certainty::kExact,
                .attribution = has_signal() ? optimum_in(problem) : Vector(),
                .estimate = correlation_.estimate(),
                .is_noisy = correlation_.is_noisy(),
                .tested_against_floor = true};
  }

  std::optional<Outcome> obstacle(const TradeoffProblem& /*problem*/) const override {
    if (has_signal()) return std::nullopt;
    return correlation_.signal() == Signal::kNone ? Outcome::kNoSignal : Outcome::kTooFewDraws;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override { return optimum_in(problem); }

  std::optional<PairSolution> solve_pair(const TradeoffProblem& problem, const Objective& second) const override {
    const Correlation* other = second.structure().correlation;
    if (other == nullptr) return std::nullopt;
    const auto pair = has_signal() && !second.obstacle(problem) ? correlate(correlation_, *other) : std::nullopt;
    if (!pair) return PairSolution{};
    return PairSolution{pair->joint_share, pair->estimate, problem.builder().from_active(pair->attribution),
                        pair->frontier, conflict_between(correlation_, *other, problem.builder())};
  }

 private:
  bool has_signal() const { return correlation_.signal() == Signal::kClear; }
  const QuadraticForm& form() const { return correlation_.form().form(); }
  Vector optimum_in(const TradeoffProblem& problem) const { return problem.builder().from_active(form().optimum()); }

  Correlation correlation_;
};

/// A score of concentration, such as Gini's. It sees only the sizes of the values, and is best when one feature holds
/// everything.
class ConcentrationObjective final : public RegistryObjective {
 public:
  using RegistryObjective::RegistryObjective;

  Structure structure() const override { return {.ignores_order = true}; }

  void propose(TradeoffProblem& problem) const override {
    const AttributionBuilder& builder = problem.builder();
    if (builder.active().empty()) return;
    problem.add(builder.concentrated(builder.spread_out(Vector::Ones(std::ssize(builder.active())))),
                problem.black_boxes(problem.all()));
  }

  /// Thins the other objectives' best attributions out to 1, 2, 3, ... features, in steps that grow by a quarter.
  void propose_compromises(TradeoffProblem& problem, const ObjectiveSet& set) const override {
    const AttributionBuilder& builder = problem.builder();
    for (const Vector& other : leaders_on_rest(problem, set, *this)) {
      problem.add(builder.concentrated(other), set);
      for (Index count = 2; count < std::ssize(builder.active()); count += (count + 3) / 4) {
        problem.add(builder.thinned(other, count), set);
      }
    }
  }

  /// Shuffling would not change this score, so the floor is that of uniform random values.
  std::optional<Estimate> floor(TradeoffProblem& problem) const override {
    return sampled_floor(problem, *this,
                         [&](Random& random, Index /*draw*/) { return random.uniforms(problem.features()); });
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    std::optional<Best> found = Objective::best(problem);
    if (found) found->certainty = Certainty::kExact;
    return found;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override {
    if (problem.best_on(*this) == nullptr) return std::nullopt;
    return problem.builder().concentrated(Random(hash_bytes(name(), problem.stream()), 0).uniforms(problem.features()));
  }
};

/// A score that has no structure to exploit. It is tried on the methods, on the other objectives' bests and on blends
/// of those. Its best is exact only if the entry knows its optimum.
class BlackBoxObjective final : public RegistryObjective {
 public:
  BlackBoxObjective(const Probe& probe, const ScoreChoice& choice, Cost cost, std::optional<Vector> optimum)
      : RegistryObjective(probe, choice, cost), optimum_(std::move(optimum)) {}

  /// A registry's score may be as slow as the model, so the default's thousands of local changes are not tried.
  void propose(TradeoffProblem& problem) const override {
    if (optimum_) problem.propose(*this, *optimum_);
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    std::optional<Best> found = Objective::best(problem);
    if (found && optimum_) found->certainty = Certainty::kExact;
    return found;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override {
    const std::optional<Vector> found = Objective::tuned_attribution(problem);
    return found && optimum_ ? optimum_ : found;
  }

 private:
  std::optional<Vector> optimum_;
};

/// A score that a new attribution does not have: one of the explainer or of the data set, or one that was computed
/// elsewhere. Only the methods' known scores enter, as a rank agreement.
class ObjectiveWithoutBest final : public RegistryObjective {
 public:
  using RegistryObjective::RegistryObjective;

  std::optional<double> score(Probe& /*probe*/, const Vector& /*attribution*/) const override { return std::nullopt; }
  bool has_best() const override { return false; }
};

}  // namespace

std::shared_ptr<const Objective> objective_for(Probe& probe, const ScoreChoice& choice, bool may_search) {
  const ScoreKind& entry = *choice.entry;
  if (!entry.has_best()) return std::make_shared<ObjectiveWithoutBest>(probe, choice, Objective::Cost{});
  if (entry.of == ScoreKind::Of::kConcentration)
    return std::make_shared<ConcentrationObjective>(probe, choice, Objective::Cost{.is_free = true});

  Options options = choice.options;
  const bool has_terms = entry.terms && (!entry.has_terms || entry.has_terms(options));
  if (has_terms) {
    if (RankedGame game(probe, entry, options); game.can_show_any_order()) {
      if (!may_search && !game.is_additive()) return nullptr;
      return std::make_shared<RankingObjective>(probe, choice, std::move(game));
    }
  }
  if (const auto draws = entry.higher_is_better ? draws_of(probe, entry, options) : std::nullopt) {
    if (draws->ranks_sums) return rank_correlation_objective(probe, choice.label, *draws);
    const bool input_has_effect = std::abs(probe.value() - probe.base_value()) > probe.rounding();
    return std::make_shared<CorrelationObjective>(
        probe, choice, Correlation(*draws, probe.active(probe.features()), input_has_effect));
  }
  if (!may_search) return nullptr;
  std::optional<Vector> optimum = entry.optimum ? entry.optimum(probe, options) : std::nullopt;
  // Finding the optimum has run the passes that all attributions have in common.
  const double passes = entry.work_key && optimum ? 0 : work_of(probe, choice, nullptr);
  return std::make_shared<BlackBoxObjective>(probe, choice, cost_of(choice, passes, entry.work || has_terms),
                                             std::move(optimum));
}

}  // namespace detail

std::shared_ptr<const Objective> objective(Probe& probe, const std::string& text, const Registry& registry) {
  if (!registry.is_score(text)) return objective(probe, text, measure(probe, registry.metric(text)).form);
  ScoreChoice choice = registry.score(text);
  detail::require_abilities(choice.entry->about, probe.abilities());
  choice.options = detail::with_draws(choice.options, detail::kDefaultSamples);
  return detail::objective_for(probe, choice, true);
}

}  // namespace incompat

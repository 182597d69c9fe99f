// The defaults of an objective, which need nothing but its score.
#include "support/interrupt.hpp"
#include "support/ranks.hpp"
#include "tradeoffs/attribution_builder.hpp"
#include "tradeoffs/candidates.hpp"

namespace incompat {
namespace {

/// The local search tries this many changes, unless they use up its part of the budget first.
constexpr Index kLocalChanges = 4096;

/// A nudge is up to this many orders of magnitude smaller than the largest value, so that the search can both leave a
/// poor start and settle on a smooth optimum.
constexpr double kNudgeDecades = 3;

/// Exchanges the values of two active features, or nudges that of one.
Vector changed_at_random(Vector values, const detail::Order& active, detail::Random& random) {
  const Index feature = active[random.below(std::ssize(active))];
  if (random.uniform() < 0.5) {
    std::swap(values[feature], values[active[random.below(std::ssize(active))]]);
    return values;
  }
  const double largest = values.isZero(0) ? 1 : values.cwiseAbs().maxCoeff();
  const double size = largest * std::pow(10, -kNudgeDecades * random.uniform());
  values[feature] += size * random.normals(1)[0];
  return values;
}

}  // namespace

std::optional<double> Objective::score_candidate(TradeoffProblem& problem, const Vector& attribution,
                                                 Spending spending) const {
  return problem.pay_for_score(*this, attribution, spending);
}

void Objective::propose(TradeoffProblem& problem) const {
  const detail::Order& active = problem.builder().active();
  if (active.empty()) return;
  detail::Random random(detail::hash_bytes(name(), problem.stream()), 0);
  const Candidate* leader = problem.best_on(*this);
  Vector best = leader != nullptr ? leader->values : problem.builder().spread_out(random.normals(std::ssize(active)));
  const auto merit_of = [&](const Vector& values) {
    const std::optional<double> value = score_candidate(problem, values, Spending::kWithinBudget);
    return value ? direction() * *value : -std::numeric_limits<double>::infinity();
  };
  // Each black box's search may take an equal part of the passes, and one more part stays for floors and compromises.
  const Index left = problem.passes_left_for_candidates();
  const Index limit = problem.passes() + left / (std::ssize(problem.black_boxes(problem.all())) + 1);
  double to_beat = merit_of(best);
  for (Index change = 0; change < kLocalChanges && problem.passes() <= limit; ++change) {
    detail::allow_interrupt();
    Vector changed = changed_at_random(best, active, random);
    if (const double merit = merit_of(changed); merit > to_beat) {
      best = std::move(changed);
      to_beat = merit;
    }
  }
  problem.propose(*this, std::move(best));
}

void Objective::propose_compromises(TradeoffProblem& problem, const ObjectiveSet& set) const {
  const detail::AttributionBuilder& builder = problem.builder();
  const std::vector<Vector> others = detail::leaders_on_rest(problem, set, *this);
  for (const Vector& own : detail::leaders_on(problem, problem.position_of(*this), 1)) {
    for (const Vector& other : others) {
      problem.add(other, set);
      problem.add(builder.rearranged(own, builder.order_of(other)), set);
      for (const double fraction : detail::kBlends) problem.add(builder.blend(own, other, fraction), set);
    }
  }
}

std::optional<Estimate> Objective::floor(TradeoffProblem& problem) const {
  return detail::sampled_floor(problem, *this, [&](detail::Random& random, Index draw) -> Vector {
    const Vector& values = problem.candidates()[draw % problem.candidates().size()].values;
    return values(random.permutation(values.size()));
  });
}

std::optional<Objective::Best> Objective::best(const TradeoffProblem& problem) const {
  const Candidate* leader = problem.best_on(*this);
  if (leader == nullptr) return std::nullopt;
  const std::size_t position = problem.position_of(*this);
  const double value = leader->scores[position].value();
  // A method's attribution may have ties, so a proposal is preferred where it is as good.
  const auto proposal = std::ranges::find_if(problem.candidates(), [&](const Candidate& other) {
    return other.method == nullptr && other.scores[position] && detail::are_tied(*other.scores[position], value);
  });
  return Best{.value = value,
              .attribution = proposal != problem.candidates().end() ? proposal->values : leader->values};
}

std::optional<Vector> Objective::tuned_attribution(const TradeoffProblem& problem) const {
  const Candidate* leader = problem.best_on(*this);
  return leader != nullptr ? std::optional(leader->values) : std::nullopt;
}

}  // namespace incompat

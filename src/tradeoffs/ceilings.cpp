#include "tradeoffs/ceilings.hpp"

#include "analysis/jackknife.hpp"
#include "sampling/random.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

using Kind = Axis::Kind;

/// So many attributions in random order make a floor, or the lesser number if each takes passes.
constexpr Index kShuffles = 64;
constexpr Index kCostlyShuffles = 3;

/// A score of concentration ignores the order, so its floor is that of random values. A form shuffles its optimum, and
/// any other score the attributions that are there, which have the scale that it is meant for.
Vector random_attribution(const Field& field, const Axis& axis, Index draw) {
  Random random(field.stream(), draw);
  const Shapes& shapes = field.shapes();
  const Vector& some = field.candidates()[draw % field.candidates().size()].values;
  if (axis.kind == Kind::kConcentration) return random.uniforms(some.size());
  if (axis.form) return shapes.spread_out(axis.form->optimum()(random.permutation(axis.form->dimension())));
  return some(random.permutation(some.size()));
}

std::optional<Estimate> shuffled_floor(Field& field, std::size_t position) {
  const Axis& axis = field.axes()[position];
  const bool is_shuffled = axis.kind == Kind::kConcentration || axis.kind == Kind::kOther || axis.kind == Kind::kForm;
  if (!is_shuffled || axis.signal != Signal::kClear || field.candidates().empty()) return std::nullopt;
  const Index before = field.passes();
  std::vector<double> scores;
  for (Index draw = 0; draw < (field.passes() > before ? kCostlyShuffles : kShuffles); ++draw) {
    if (const auto score = field.try_score(random_attribution(field, axis, draw), position)) scores.push_back(*score);
  }
  if (scores.size() < 2) return std::nullopt;
  return mean_of(Eigen::Map<const Vector>(scores.data(), std::ssize(scores)));
}

void set_floor(Ceiling& ceiling, const Estimate& floor) {
  ceiling.floor = floor.value;
  if (floor.high > floor.low) ceiling.floor_estimate = floor;
}

/// A method's attribution may have ties, so one that was put forward is preferred where it is as good.
const Vector& attribution_for(const Field& field, std::size_t axis, const Candidate& best) {
  const auto is_as_good = [&](const Candidate& other) {
    return other.method == nullptr && other.scores[axis] && are_tied(*other.scores[axis], best.scores[axis].value());
  };
  const auto found = std::ranges::find_if(field.candidates(), is_as_good);
  return found == field.candidates().end() ? best.values : found->values;
}

}  // namespace

std::vector<std::optional<Estimate>> shuffled_floors(Field& field) {
  std::vector<std::optional<Estimate>> floors;
  for (const std::size_t axis : field.all_axes()) floors.push_back(shuffled_floor(field, axis));
  return floors;
}

Ceiling ceiling_of(const Field& field, std::size_t position, const std::optional<Estimate>& shuffled_floor) {
  const Axis& axis = field.axes()[position];
  const Candidate* best = field.best_on(position);
  Ceiling ceiling{.score = axis.name,
                  .higher_is_better = axis.higher_is_better,
                  .certainty = axis.kind == Kind::kOther && !axis.optimum ? Certainty::kFound : Certainty::kExact,
                  .best = best != nullptr ? best->scores[position].value() : 0,
                  .has_signal = axis.signal == Signal::kClear && best != nullptr};
  if (axis.kind == Kind::kRanking) {
    ceiling.certainty = field.leagues().own(position).solver().certainty();
    set_floor(ceiling, field.order_ceiling(position).floor);
  } else if (axis.correlation) {
    if (axis.correlation->is_sampled()) ceiling.certainty = Certainty::kEstimated;
    ceiling.best = std::max(ceiling.best, axis.correlation->best());
    ceiling.estimate = axis.correlation->estimate();
  } else {
    set_floor(ceiling, shuffled_floor.value_or(Estimate{ceiling.best, ceiling.best, ceiling.best}));
    const double nearest =
        axis.higher_is_better ? shuffled_floor.value_or(Estimate{}).high : shuffled_floor.value_or(Estimate{}).low;
    const bool is_clear = axis.direction() * (ceiling.best - nearest) > 0 && !are_tied(ceiling.best, ceiling.floor);
    ceiling.has_signal = ceiling.has_signal && is_clear;
  }
  if (axis.metric != nullptr && axis.metric->form.draws() > 0) {
    ceiling.certainty = Certainty::kEstimated;
    ceiling.estimate = estimate_minimum(axis.metric->form);
  }
  if (!ceiling.has_signal || best == nullptr) return ceiling;

  const Shapes& shapes = field.shapes();
  ceiling.attribution = axis.correlation ? shapes.untied(shapes.spread_out(axis.form.value().optimum()))
                                         : attribution_for(field, position, *best);
  for (const Candidate& candidate : field.candidates()) {
    const std::optional<double>& score = candidate.scores[position];
    if (candidate.method != nullptr && score)
      ceiling.shares.push_back({candidate.method->name, share_of(*score, ceiling)});
  }
  return ceiling;
}

std::optional<std::size_t> try_best_on_others(Field& field, std::size_t position) {
  const Axis& axis = field.axes()[position];
  if (!field.tries_bests() || axis.signal != Signal::kClear || !field.has_ceiling(position)) return std::nullopt;
  const Shapes& shapes = field.shapes();
  if (axis.form) return field.add_trial(shapes.untied(shapes.spread_out(axis.form->optimum())));
  const std::uint64_t stream = hash_bytes(axis.name, field.stream());
  if (axis.kind == Kind::kRanking) {
    const League& league = field.leagues().own(position);
    return field.add_trial(league.attribution_of(league.best_with_random_ties(position, stream)));
  }
  if (axis.kind == Kind::kConcentration) {
    return field.add_trial(shapes.concentrated(Random(stream, 0).uniforms(field.candidates()[0].values.size())));
  }
  return field.add_trial(axis.optimum.value_or(field.best_on(position)->values));
}

std::vector<NamedValue> scores_on_others(const Field& field, std::size_t position, std::size_t trial) {
  std::vector<NamedValue> found;
  for (const std::size_t other : field.all_axes()) {
    const std::optional<double>& score = field.candidates()[trial].scores[other];
    if (other != position && score) found.push_back({field.axes()[other].name, *score});
  }
  return found;
}

}  // namespace incompat::detail

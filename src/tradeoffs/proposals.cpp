#include "tradeoffs/proposals.hpp"

#include <set>

#include "tradeoffs/guided.hpp"
#include "tradeoffs/order_fit.hpp"

namespace incompat::detail {
namespace {

using Kind = Axis::Kind;

/// The weights on the rankings, against the correlations or forms, at which an order is sought. The even one is first,
/// since a large problem affords only the first few.
constexpr std::array kRankingWeights{0.5, 0.75, 0.25, 0.9, 0.1, 0.62, 0.38, 0.97, 0.03};
constexpr int kMostAlternations = 4;

/// The shares of the way from one attribution to another at which they are blended, the most telling first.
constexpr std::array kBlends{0.5, 0.25, 0.75, 0.1, 0.9};

/// So many of the best candidates on a score without a solver are blended with each other.
constexpr std::size_t kLeadersBlended = 3;

Axes fitted_among(const Field& field, const Axes& set) { return field.among(set, {Kind::kCorrelation, Kind::kForm}); }

bool are_plain(const Field& field, const Axes& rankings) {
  return !rankings.empty() &&
         std::ranges::all_of(rankings, [&](std::size_t i) { return field.axes()[i].game->is_plain(); });
}

Axes with(Axes axes, std::size_t one_more) {
  axes.push_back(one_more);
  return axes;
}

OrderFit fit_for(const Field& field, const Axes& fitted) {
  std::vector<QuadraticForm> forms;
  for (const std::size_t axis : fitted) forms.push_back(field.axes()[axis].form.value());
  return OrderFit(std::move(forms));
}

Goal mixed_goal(const League& league, const Axes& rankings, double weight, Guide guide) {
  guide.gains *= 1 - weight;
  return {weight * league.goal_of(rankings).weights, std::move(guide)};
}

/// Puts forward the best values in this order, and returns them on the active features.
std::optional<Vector> propose_fitted(Field& field, const OrderFit& fit, const Order& order) {
  const Shapes& shapes = field.shapes();
  const std::optional<Index> above = shapes.above_inert(order);
  if (!above) return std::nullopt;
  Steps steps = field.leagues().plain()->solver().space().steps_of(order);
  const bool has_inert = std::erase(steps, kInertStep) > 0;
  Vector values = fit.fitted(steps, has_inert ? above : std::nullopt);
  field.add(shapes.untied(shapes.spread_out(values), order));
  return values;
}

/// For a fixed order the best values are an isotonic regression, and for fixed values the best order is a best path.
/// Alternating the two never loses, but may stall, so it starts from both optima.
void propose_rankings_with_values(Field& field, const Axes& rankings, const Axes& fitted) {
  const League& league = *field.leagues().plain();
  const OrderSolver& solver = league.solver();
  const OrderFit fit = fit_for(field, fitted);
  std::vector<Vector> starts{fit.target()};
  if (const std::optional<Steps> best = solver.best(league.goal_of(rankings))) {
    if (auto values = propose_fitted(field, fit, solver.space().order_of(*best))) starts.push_back(std::move(*values));
  }
  for (std::size_t i = 0; i < field.candidates().size() && field.candidates()[i].method != nullptr; ++i) {
    propose_fitted(field, fit, field.shapes().order_of(field.candidates()[i].values));
  }
  Index solves_left = solver.affordable_solves();
  for (const Vector& start : starts) {
    for (const double weight : kRankingWeights) {
      std::optional<Vector> values = start;
      std::optional<Steps> last;
      for (int round = 0; round < kMostAlternations && values && solves_left-- > 0; ++round) {
        const std::optional<Steps> steps = solver.best(mixed_goal(league, rankings, weight, fit.guide(*values)));
        if (!steps || steps == last) break;
        values = propose_fitted(field, fit, solver.space().order_of(*steps));
        last = steps;
      }
    }
  }
}

void propose_rankings(Field& field, const League& league, const Axes& rankings) {
  const OrderSolver& solver = league.solver();
  if (rankings.size() == 2) {
    for (const OrderPoint& point : solver.frontier(league.position_of(rankings[0]), league.position_of(rankings[1]))) {
      field.add(league.attribution_of(point.order));
    }
  } else if (const std::optional<Steps> steps = solver.best(league.goal_of(rankings))) {
    field.add(league.attribution_of(solver.space().order_of(*steps)));
  }
}

/// The minimisers of weighted sums of the forms, each scaled to unit gain; and of two, blends of their optima.
void propose_joint_values(Field& field, const Axes& fitted) {
  const Shapes& shapes = field.shapes();
  std::vector<QuadraticForm> forms;
  for (const std::size_t axis : fitted) {
    const QuadraticForm& form = field.axes()[axis].form.value();
    forms.push_back(1 / form.gain() * form);
  }
  field.add(shapes.untied(shapes.spread_out(fit_for(field, fitted).target())));
  field.add(shapes.untied(shapes.spread_out(weighted_sum(forms).optimum())));
  if (forms.size() > 2) return;
  for (const double share : kBlends) {
    field.add(shapes.untied(shapes.spread_out(weighted_sum(forms, Vector{{1 - share, share}}).optimum())));
    field.add(shapes.blend(shapes.spread_out(forms[0].optimum()), shapes.spread_out(forms[1].optimum()), share));
  }
}

/// The attributions of the candidates that are best on an axis, the best first.
std::vector<Vector> leaders_on(const Field& field, std::size_t axis, std::size_t most) {
  std::multimap<double, const Vector*, std::greater<>> ranked;
  for (const Candidate& candidate : field.candidates()) {
    if (const auto& score = candidate.scores[axis])
      ranked.emplace(field.axes()[axis].direction() * *score, &candidate.values);
  }
  std::vector<Vector> leaders;
  for (auto place = ranked.begin(); place != ranked.end() && leaders.size() < most; ++place)
    leaders.push_back(*place->second);
  return leaders;
}

/// A score without a solver can only be tried: on the other scores' compromises, and on blends of those with its best.
void propose_blends(Field& field, const Axes& set, std::size_t other, const std::vector<Vector>& compromises) {
  const Shapes& shapes = field.shapes();
  for (const Vector& leader : leaders_on(field, other, 1)) {
    for (const Vector& compromise : compromises) {
      field.add(compromise, set);
      field.add(shapes.rearranged(leader, shapes.order_of(compromise)), set);
      for (const double share : kBlends) field.add(shapes.blend(leader, compromise, share), set);
    }
  }
}

void propose_thinned(Field& field, const Axes& set, const std::vector<Vector>& compromises) {
  for (const Vector& compromise : compromises) {
    field.add(field.shapes().concentrated(compromise), set);
    for (Index count = 2; count < std::ssize(field.shapes().active()); count += (count + 3) / 4) {
      field.add(field.shapes().thinned(compromise, count), set);
    }
  }
}

/// The best on each of these axes, and the candidate that is best on all of them, as far as their spreads tell.
std::vector<Vector> compromises_on(const Field& field, const Axes& axes) {
  std::vector<Vector> found;
  Vector totals = Vector::Zero(std::ssize(field.candidates()));
  for (const std::size_t axis : axes) {
    std::ranges::move(leaders_on(field, axis, 1), std::back_inserter(found));
    Eigen::ArrayXd scores(totals.size());
    for (Index i = 0; i < scores.size(); ++i) {
      scores[i] = field.axes()[axis].direction() * field.candidates()[i].scores[axis].value_or(NAN);
    }
    if (scores.size() == 0) continue;
    const double spread = scores.maxCoeff<Eigen::PropagateNumbers>() - scores.minCoeff<Eigen::PropagateNumbers>();
    totals.array() += scores / (spread > 0 ? spread : 1);
  }
  if (axes.size() < 2 || totals.array().isNaN().all()) return found;
  Index best = 0;
  totals.array().isNaN().select(-std::numeric_limits<double>::infinity(), totals).maxCoeff(&best);
  found.insert(found.begin(), field.candidates()[best].values);
  return found;
}

}  // namespace

std::vector<Goal> side_goals_for(const Field& field, const std::vector<Axes>& sets) {
  std::vector<Goal> goals;
  std::set<std::pair<Axes, Axes>> seen;
  for (const Axes& set : sets) {
    const Axes rankings = field.among(set, {Kind::kRanking});
    const Axes fitted = fitted_among(field, set);
    if (!are_plain(field, rankings) || fitted.empty() || !seen.emplace(rankings, fitted).second) continue;
    const OrderFit fit = fit_for(field, fitted);
    goals.push_back(mixed_goal(*field.leagues().plain(), rankings, kRankingWeights[0], fit.guide(fit.target())));
  }
  return goals;
}

void propose_optima(Field& field) {
  const Shapes& shapes = field.shapes();
  const Axes others = field.among(field.all_axes(), {Kind::kOther});
  for (std::size_t i = 0; i < field.axes().size(); ++i) {
    const Axis& axis = field.axes()[i];
    if (axis.kind == Kind::kRanking && field.has_ceiling(i)) {
      field.add(field.leagues().own(i).attribution_of(field.order_ceiling(i).order), with(others, i));
    } else if (axis.optimum) {
      field.add(*axis.optimum, with(others, i));
    } else if (axis.form) {
      field.add(shapes.untied(shapes.spread_out(axis.form->optimum())), others);
    } else if (axis.kind == Kind::kConcentration && !shapes.active().empty()) {
      field.add(shapes.concentrated(shapes.spread_out(Vector::Ones(std::ssize(shapes.active())))), others);
    }
  }
  for (const std::size_t axis : others) {
    const std::vector<Vector> leaders = leaders_on(field, axis, kLeadersBlended);
    for (std::size_t i = 1; i < leaders.size(); ++i)
      field.add(shapes.blend(leaders[0], leaders[i], kBlends[0]), {axis});
  }
}

void propose_compromises(Field& field, const Axes& set) {
  if (field.shapes().active().empty() && field.among(set, {Kind::kRanking}).empty()) return;
  const Axes rankings = field.among(set, {Kind::kRanking});
  const Axes fitted = fitted_among(field, set);
  const League* league = field.leagues().of_all(rankings);
  if (rankings.size() > 1 && league != nullptr) propose_rankings(field, *league, rankings);
  if (are_plain(field, rankings) && !fitted.empty()) {
    propose_rankings_with_values(field, rankings, fitted);
  } else if (!rankings.empty() && (league == nullptr || !fitted.empty())) {
    propose_across_leagues(field, set);
  }
  if (rankings.empty() && fitted.size() > 1) propose_joint_values(field, fitted);

  const Axes others = field.among(set, {Kind::kOther});
  for (const std::size_t other : others) {
    Axes rest = field.among(set, {Kind::kRanking, Kind::kCorrelation, Kind::kForm, Kind::kOther});
    std::erase(rest, other);
    propose_blends(field, set, other, compromises_on(field, rest));
  }
  if (!field.among(set, {Kind::kConcentration}).empty()) {
    const Axes rest = field.among(set, {Kind::kRanking, Kind::kCorrelation, Kind::kForm, Kind::kOther});
    propose_thinned(field, set, compromises_on(field, rest));
  }
}

}  // namespace incompat::detail

#include "study/tradeoffs/field.hpp"

#include <numeric>

#include "forms/structure.hpp"
#include "inputs/geometry.hpp"
#include "metrics/ranking.hpp"
#include "metrics/running.hpp"
#include "probe/removal.hpp"

namespace incompat::detail {
namespace {

using Kind = Axis::Kind;

/// With a score that has no solver, this share of the passes is kept for trying blends.
constexpr double kForBlends = 0.25;

/// The surrogate's arithmetic should stay small beside the model's, for which the input's size stands in: a model of
/// this many entries or more gets the largest fit.
constexpr double kLargeInput = 30'000;

OrderProblem problem_of(Probe& probe, const std::vector<RankingTerms>& terms, const Order& active) {
  OrderProblem problem{.features = probe.features().count()};
  std::vector<Reading> readings;
  for (const RankingTerms& one : terms) {
    if (std::ranges::find(readings, one.reading) == readings.end()) readings.push_back(one.reading);
    problem.scores.push_back(
        {one.weights, one.removes, true, std::ranges::find(readings, one.reading) - readings.begin()});
  }
  for (Index feature = 0; feature < problem.features; ++feature) {
    if (!std::ranges::binary_search(active, feature)) problem.inert.push_back(feature);
  }
  problem.outputs = [&probe, readings](const BitRows& kept) { return probe.readings(kept, readings, /*keep=*/false); };
  problem.rounding = [&probe, readings](Index column) { return probe.rounding(readings[column]); };
  return problem;
}

/// Linking masks into paths takes the square of their number in time, and more than these add nothing to a search.
BitRows latest_of(const BitRows& masks) {
  constexpr Index kMostKnown = 16384;
  Order rows(std::min(masks.rows(), kMostKnown));
  std::iota(rows.begin(), rows.end(), masks.rows() - std::ssize(rows));
  return masks.select(rows);
}

/// The cell of the usual grid in which each of an image's features lies, or starts.
Order cells_of(const Probe& probe) {
  if (!probe.abilities().image) return {};
  const Features cells = Features::grid(probe.input(), kUsualGrid);
  const std::vector<std::int32_t>& owners = probe.features().owner();
  Order groups(probe.features().count());
  for (std::size_t entry = owners.size(); entry-- > 0;) groups[owners[entry]] = cells.owner()[entry];
  return groups;
}

/// At its best multiple, as methods are ranked on it.
double score_on_form(const QuadraticForm& form, const Vector& values) {
  return form.c() - form.gain() * std::pow(std::max(0.0, cosine_with_optimum(form, values)), 2);
}

}  // namespace

double work_of_search(const Probe& probe, const Request& request) {
  const auto is_of_ranking = [](const ScoreChoice& score) { return static_cast<bool>(score.entry->terms); };
  if (!request.aims.compare || std::ranges::none_of(request.scores, is_of_ranking)) return 0;
  const Index active = std::ssize(probe.active(probe.features()));
  if (request.search.exact) require_few_enough(active);
  const double masks = std::exp2(static_cast<double>(active));
  return request.search.exact ? masks : std::min(masks, static_cast<double>(request.search.passes));
}

Field::Field(Probe& probe, const Request& request, const Measurements& measured)
    : probe_(&probe), search_(request.search), shapes_(probe.features().count(), measured.active) {
  std::vector<RankingTerms> terms;
  for (const std::string& name : request.traded) {
    const std::vector<MeasuredMetric>& metrics = measured.forms.metrics;
    if (const auto score = std::ranges::find(request.scores, name, &ScoreChoice::label);
        score != request.scores.end()) {
      add_axis(*score, terms);
    } else if (const auto metric = std::ranges::find(metrics, name, &MeasuredMetric::name); metric != metrics.end()) {
      add_axis(*metric);
    }
  }
  if (!among(all_axes(), {Kind::kOther}).empty()) {
    kept_for_others_ = std::lround((terms.empty() ? 1 : kForBlends) * static_cast<double>(search_.passes));
  }
  if (!terms.empty()) make_solver(terms);
  for (const MeasuredMethod& method : measured.methods) add_method(method);
}

void Field::add_axis(const ScoreChoice& choice, std::vector<RankingTerms>& terms) {
  const ScoreKind& entry = *choice.entry;
  Axis axis{.name = choice.label, .higher_is_better = entry.higher_is_better, .choice = &choice};
  Options options = choice.options;
  const bool searches = search_.exact || search_.passes > 0;
  if (entry.of != ScoreKind::Of::kAttribution) {
    axis.kind = entry.of == ScoreKind::Of::kExplainer ? Kind::kExplainer : Kind::kConcentration;
  } else if (entry.terms) {
    if (!searches) return;
    axis.kind = Kind::kRanking;
    axis.in_solver = terms.size();
    terms.push_back(terms_of(*probe_, entry, options));
  } else if (const auto draws = entry.higher_is_better ? draws_of(*probe_, entry, options) : std::nullopt) {
    const bool input_has_effect = std::abs(probe_->value() - probe_->base_value()) > probe_->rounding();
    const Correlation& correlation = axis.correlation.emplace(*draws, shapes_.active(), input_has_effect);
    axis.kind = Kind::kCorrelation;
    axis.signal = correlation.signal();
    if (axis.signal == Signal::kClear) axis.form = correlation.form().form();
  } else if (!searches) {
    return;
  }
  axes_.push_back(std::move(axis));
}

void Field::add_axis(const MeasuredMetric& metric) {
  Axis axis{.name = metric.name, .kind = Kind::kForm, .signal = Signal::kNone, .metric = &metric};
  const QuadraticForm& whole = metric.form.form();
  const Order& active = shapes_.active();
  if (metric.form.underdetermined()) {
    axis.signal = Signal::kTooFewDraws;
  } else if (!active.empty()) {
    QuadraticForm form = std::ssize(active) < whole.dimension() ? on_features(whole, active) : whole;
    if (form.gain() > 0) {
      axis.signal = Signal::kClear;
      axis.form = std::move(form);
    }
  }
  axes_.push_back(std::move(axis));
}

void Field::make_solver(const std::vector<RankingTerms>& terms) {
  OrderProblem problem = problem_of(*probe_, terms, shapes_.active());
  for (const Axis& axis : axes_) {
    if (axis.kind == Kind::kRanking) problem.scores[axis.in_solver].higher_is_better = axis.higher_is_better;
  }
  OrderOptions options{.passes = search_.exact ? std::nullopt : std::optional(search_.passes), .seed = stream()};
  if (!enumerates(OrderSpace(problem), options.passes)) {
    options.passes = search_.passes - kept_for_others_;
    options.known = latest_of(probe_->masks_run());
    if (std::ssize(shapes_.active()) > kMostMovedSingly) options.groups = cells_of(*probe_);
    options.effort = std::min(1.0, static_cast<double>(probe_->features().owner().size()) / kLargeInput);
  }
  solver_ = OrderSolver::make(std::move(problem), options);
}

void Field::add_method(const MeasuredMethod& method) {
  Candidate candidate{method.attribution.values, {}, &method};
  for (const Axis& axis : axes_) {
    if (axis.kind == Kind::kForm) {
      candidate.scores.emplace_back(score_on_form(axis.metric->form.form(), candidate.values));
      continue;
    }
    const Score& score = std::ranges::find(method.scores, axis.name, &NamedScore::name)->score;
    candidate.scores.push_back(score.value);
    // The pool lists no masks on very many features, so the search is handed the curves.
    if (axis.kind == Kind::kRanking && !score.order.empty()) {
      solver_->adopt(solver_->space().steps_of(score.order), axis.in_solver);
    }
  }
  candidates_.push_back(std::move(candidate));
}

Axes Field::all_axes() const {
  Axes all(axes_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Axes Field::among(const Axes& axes, std::initializer_list<Kind> kinds) const {
  Axes chosen = axes;
  std::erase_if(chosen, [&](std::size_t i) {
    return axes_[i].signal != Signal::kClear || std::ranges::find(kinds, axes_[i].kind) == kinds.end();
  });
  return chosen;
}

Goal Field::goal_of(const Axes& rankings) const {
  std::vector<std::size_t> scores;
  for (const std::size_t axis : rankings) scores.push_back(axes_[axis].in_solver);
  return solver_->goal_of(scores);
}

void Field::search(const std::vector<Goal>& side_goals) {
  if (!solver_) return;
  has_orders_ = solver_->solve(side_goals);
  if (!has_orders_) remarks_.emplace_back(remark::SearchTooSmall{search_.passes});
  if (has_orders_ && solver_->groups() > 0) {
    remarks_.emplace_back(remark::SearchedGroups{solver_->space().active(), solver_->groups()});
  }
  for (Axis& axis : axes_) {
    if (axis.kind != Kind::kRanking) continue;
    const OrderCeiling& ceiling = solver_->ceiling(axis.in_solver);
    if (!has_orders_ || !ceiling.has_signal)
      axis.signal = has_orders_ && ceiling.is_flat ? Signal::kNone : Signal::kTooFewDraws;
  }
}

std::optional<double> Field::score_on(const Axis& axis, const Vector& values, bool may_pay) {
  const Index left = kept_for_others_ - spent_on_others_;
  const auto paying = [&](const auto& work) {
    const Index before = probe_->forward_passes();
    const std::optional<double> value = work();
    spent_on_others_ += probe_->forward_passes() - before;
    return value;
  };
  const auto by_its_entry = [&] { return score(*probe_, *axis.choice, {&values}).value; };
  const bool can_pay = may_pay && left > 0 && axis.choice != nullptr &&
                       work_of(*probe_, *axis.choice, nullptr) <= static_cast<double>(left);
  switch (axis.kind) {
    case Kind::kRanking: {
      if (!has_orders_) return std::nullopt;
      const auto known = solver_->score_of(solver_->space().steps_of(shapes_.order_of(values)), axis.in_solver);
      return known || !can_pay ? known : paying(by_its_entry);
    }
    case Kind::kCorrelation:
      // Not its correlation on the draws, which a candidate that was fitted to them would overstate.
      if (!axis.form) return std::nullopt;
      return axis.correlation.value().best() * cosine_with_optimum(*axis.form, values(shapes_.active()));
    case Kind::kForm:
      return score_on_form(axis.metric->form.form(), values);
    case Kind::kConcentration:
      return by_its_entry();
    case Kind::kOther:
      return can_pay ? paying(by_its_entry) : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<double> Field::try_score(const Vector& values, std::size_t axis) {
  return score_on(axes_[axis], values, true);
}

void Field::add(Vector values, const Axes& paid) {
  const std::uint64_t key =
      hash_bytes(bytes_of(values.data(), values.size()), hash_bytes(bytes_of(paid.data(), paid.size())));
  if (!values.allFinite() || !seen_.insert(key).second) return;
  Candidate candidate{std::move(values), {}};
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    candidate.scores.push_back(score_on(axes_[i], candidate.values, std::ranges::find(paid, i) != paid.end()));
  }
  candidates_.push_back(std::move(candidate));
}

const Candidate* Field::best_on(std::size_t axis) const {
  const Candidate* best = nullptr;
  double to_beat = -std::numeric_limits<double>::infinity();
  for (const Candidate& candidate : candidates_) {
    const double value = axes_[axis].direction() * candidate.scores[axis].value_or(NAN);
    if (value >= to_beat) std::tie(best, to_beat) = std::pair(&candidate, value);
  }
  return best;
}

bool Field::has_ceiling(std::size_t axis) const {
  const Kind kind = axes_[axis].kind;
  if (kind == Kind::kRanking) return has_orders_;
  return kind == Kind::kCorrelation || kind == Kind::kForm || (kind != Kind::kExplainer && best_on(axis) != nullptr);
}

}  // namespace incompat::detail

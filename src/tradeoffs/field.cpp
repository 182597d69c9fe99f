#include "tradeoffs/field.hpp"

#include <numeric>
#include <set>

#include "forms/structure.hpp"
#include "incompat/study/summary.hpp"
#include "metrics/running.hpp"

namespace incompat::detail {
namespace {

using Kind = Axis::Kind;

/// With a score that has no solver, this share of the passes is kept for trying blends.
constexpr double kForBlends = 0.25;

/// At most this share is kept for trying each score's best on the others. That is done even if it takes more.
constexpr double kForTrials = 0.25;

/// At its best multiple, as methods are ranked on it.
double score_on_form(const QuadraticForm& form, const Vector& values) {
  return form.c() - form.gain() * std::pow(std::max(0.0, cosine_with_optimum(form, values)), 2);
}

}  // namespace

double work_of_search(const Probe& probe, const Request& request) {
  const auto is_sought = [](const ScoreChoice& score) {
    return score.entry->terms && score.entry->family != Family::kLocalisation;
  };
  if (!request.aims.compare || std::ranges::none_of(request.scores, is_sought)) return 0;
  const Index active = std::ssize(probe.active(probe.features()));
  if (request.search.exact) require_few_enough(active);
  const double masks = std::exp2(static_cast<double>(active));
  return request.search.exact ? masks : std::min(masks, static_cast<double>(request.search.passes));
}

Field::Field(Probe& probe, const Request& request, const Measurements& measured)
    : probe_(&probe), search_(request.search), shapes_(probe.features().count(), measured.active) {
  for (const std::string& name : request.traded) {
    const std::vector<MeasuredMetric>& metrics = measured.forms.metrics;
    if (const auto score = std::ranges::find(request.scores, name, &ScoreChoice::label);
        score != request.scores.end()) {
      try {
        add_axis(*score);
      } catch (const Inapplicable& error) {
        probe.notice(notice_of(error, *score, probe), Severity::kWarning);
      }
    } else if (const auto metric = std::ranges::find(metrics, name, &MeasuredMetric::name); metric != metrics.end()) {
      add_axis(*metric);
    }
  }
  tries_bests_ = std::ssize(measured.methods) >= kLeastMethodsForSet;
  form_leagues();
  for (const MeasuredMethod& method : measured.methods) add_method(method);
}

void Field::add_axis(const ScoreChoice& choice) {
  const ScoreKind& entry = *choice.entry;
  Axis axis{.name = choice.label, .higher_is_better = entry.higher_is_better, .choice = &choice};
  Options options = choice.options;
  const bool searches = search_.exact || search_.passes > 0;
  if (entry.of == ScoreKind::Of::kAttribution && entry.terms && (!entry.has_terms || entry.has_terms(options))) {
    axis.game = std::make_shared<const RankedGame>(*probe_, entry, options);
  }
  if (entry.of != ScoreKind::Of::kAttribution) {
    axis.kind = entry.has_best() ? Kind::kConcentration : Kind::kWithoutBest;
  } else if (axis.game && axis.game->can_show_any_order()) {
    if (!searches && !axis.game->is_additive()) return;
    axis.kind = Kind::kRanking;
  } else if (const auto draws = entry.higher_is_better ? draws_of(*probe_, entry, options) : std::nullopt) {
    const bool input_has_effect = std::abs(probe_->value() - probe_->base_value()) > probe_->rounding();
    const Correlation& correlation = axis.correlation.emplace(*draws, shapes_.active(), input_has_effect);
    axis.kind = Kind::kCorrelation;
    axis.signal = correlation.signal();
    if (axis.signal == Signal::kClear) axis.form = correlation.form().form();
  } else if (!searches) {
    return;
  } else if (entry.optimum) {
    axis.optimum = entry.optimum(*probe_, options);
  }
  // Work that the methods share has been done.
  const bool is_done = entry.work_key && axis.optimum;
  axis.cost = is_done ? 0 : work_of(*probe_, choice, nullptr);
  axis.is_free = axis.cost == 0 && (entry.work || axis.game);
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

void Field::form_leagues() {
  std::vector<League::Member> members;
  std::set<std::string> costly_games;
  for (const std::size_t i : among(all_axes(), {Kind::kRanking})) {
    members.push_back({i, axes_[i].game, axes_[i].higher_is_better});
    if (!axes_[i].is_free) costly_games.insert(axes_[i].game->key());
  }
  const auto passes = static_cast<double>(search_.passes);
  const bool has_strangers =
      std::ranges::any_of(members, [](const League::Member& one) { return !one.game->is_plain(); });
  if (has_strangers || !among(all_axes(), {Kind::kOther}).empty()) {
    kept_for_others_ = std::lround((costly_games.empty() ? 1 : kForBlends) * passes);
  }
  double for_trials = 0;
  for (const League::Member& member : members) {
    // A league's own bests are run on all its scores by the search.
    const auto is_tried = [&](const Axis& other) {
      return other.kind != Kind::kWithoutBest && !(other.game && other.game->key() == member.game->key());
    };
    if (tries_bests_)
      for_trials += axes_[member.axis].cost * static_cast<double>(std::ranges::count_if(axes_, is_tried));
  }
  leagues_ =
      Leagues(*probe_, members, search_, kept_for_others_ + std::lround(std::min(for_trials, kForTrials * passes)));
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
    if (axis.kind == Kind::kRanking && !score.order.empty()) leagues_.adopt(score.order, candidate.scores.size() - 1);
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

const OrderCeiling& Field::order_ceiling(std::size_t axis) const {
  const League& league = leagues_.own(axis);
  return league.solver().ceiling(league.position_of(axis));
}

void Field::search(const std::vector<Goal>& side_goals) {
  remarks_ = leagues_.solve(side_goals);
  for (const std::size_t i : among(all_axes(), {Kind::kRanking})) {
    const bool has_orders = leagues_.own(i).has_orders();
    const OrderCeiling& ceiling = order_ceiling(i);
    if (!has_orders || !ceiling.has_signal)
      axes_[i].signal = has_orders && ceiling.is_flat ? Signal::kNone : Signal::kTooFewDraws;
  }
}

std::optional<double> Field::score_on(std::size_t position, const Vector& values, Pay pay) {
  const Axis& axis = axes_[position];
  const auto by_its_entry = [&]() -> std::optional<double> {
    const Index left = kept_for_others_ - spent_on_others_;
    const bool can_pay = pay == Pay::kIfAnyLeft && left > 0 && axis.cost <= static_cast<double>(left);
    if (!axis.is_free && !can_pay && pay != Pay::kAlways) return std::nullopt;
    const Index before = probe_->forward_passes();
    const std::optional<double> value = score(*probe_, *axis.choice, {&values}).value;
    // A user's score may call the model itself, unseen.
    const Index unseen = axis.choice->entry->about.built_in ? 0 : std::lround(axis.cost);
    const Index spent = std::max(unseen, (probe_->forward_passes() - before) / probe_->game().rows_per_mask());
    (pay == Pay::kAlways ? spent_on_trials_ : spent_on_others_) += spent;
    return value;
  };
  switch (axis.kind) {
    case Kind::kRanking: {
      if (!has_ceiling(position)) return std::nullopt;
      const auto known = axis.is_free ? std::nullopt : leagues_.own(position).known_score(values, position);
      return known ? known : by_its_entry();
    }
    case Kind::kCorrelation:
      // Not its correlation on the draws, which a candidate that was fitted to them would overstate.
      if (!axis.form) return std::nullopt;
      return axis.correlation.value().best() * cosine_with_optimum(*axis.form, values(shapes_.active()));
    case Kind::kForm:
      return score_on_form(axis.metric->form.form(), values);
    case Kind::kConcentration:
      return score(*probe_, *axis.choice, {&values}).value;
    case Kind::kOther:
      return by_its_entry();
    default:
      return std::nullopt;
  }
}

std::optional<double> Field::try_score(const Vector& values, std::size_t axis) {
  return score_on(axis, values, Pay::kIfAnyLeft);
}

void Field::add(Vector values, const Axes& paid) {
  const std::uint64_t key =
      hash_bytes(bytes_of(values.data(), values.size()), hash_bytes(bytes_of(paid.data(), paid.size())));
  if (!values.allFinite() || !seen_.insert(key).second) return;
  Candidate candidate{std::move(values), {}};
  for (const std::size_t i : all_axes()) {
    candidate.scores.push_back(
        score_on(i, candidate.values, std::ranges::find(paid, i) != paid.end() ? Pay::kIfAnyLeft : Pay::kNever));
  }
  candidates_.push_back(std::move(candidate));
}

std::size_t Field::add_trial(Vector values) {
  Candidate candidate{.values = std::move(values), .scores = {}, .is_trial = true};
  for (const std::size_t i : all_axes()) candidate.scores.push_back(score_on(i, candidate.values, Pay::kAlways));
  candidates_.push_back(std::move(candidate));
  return candidates_.size() - 1;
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
  if (kind == Kind::kRanking) return leagues_.own(axis).has_orders();
  return kind == Kind::kCorrelation || kind == Kind::kForm || (kind != Kind::kWithoutBest && best_on(axis) != nullptr);
}

}  // namespace incompat::detail

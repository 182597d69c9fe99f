// Where each attribution stands: its scores, its best multiples, its place beside each frontier, and the rankings.
#include "analysis/jackknife.hpp"
#include "attribution/interactions.hpp"
#include "study/case.hpp"
#include "study/held_out.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// A form along one attribution: Q(t phi) = t^2 square - 2 t linear + constant.
struct Line {
  double square = 0;
  double linear = 0;
  double constant = 0;

  [[nodiscard]] double at(double t) const { return (t * square - 2 * linear) * t + constant; }
  [[nodiscard]] double best() const { return square > 0 ? std::max(0.0, linear / square) : 0; }
};

/// A score for ranking, and the pseudo-values that give its error. Those are empty when nothing was sampled.
struct Mark {
  std::optional<double> value{};
  std::optional<double> multiple{};
  Vector pseudo{};
};

class Standings {
 public:
  explicit Standings(const Case& study) : study_(&study) {
    std::vector<SampledForm> forms;
    for (const MetricCase& metric : study.metrics) {
      if (groups_in(metric.form) > 1) forms.push_back(metric.form);
    }
    groups_ = groups_to_leave_out(forms);
    lines_.resize(study.methods.size(), std::vector<std::vector<Line>>(study.metrics.size()));
    for (std::size_t i = 0; i < study.metrics.size() && !study.methods.empty(); ++i) {
      const SampledForm& sampled = study.metrics[i].form;
      for (std::size_t k = 0; k <= groups_.size(); ++k) {
        const QuadraticForm form = k == 0 ? sampled.form() : without_group(sampled, groups_[k - 1]);
        for (std::size_t m = 0; m < study.methods.size(); ++m) {
          const Vector& phi = study.methods[m].attribution.values;
          std::vector<Line>& lines = lines_[m][i];
          const bool known = k > 0 && !sampled.has_sampled_matrix();
          lines.push_back({known ? lines[0].square : curvature_of(form).energy(phi), form.b().dot(phi), form.c()});
        }
      }
    }
  }

  /// The weighted score at the best multiple, which is fitted without the draws that score it. Where every b is 0 the
  /// best multiple would be too, and the mark is phi' A phi / phi' phi.
  [[nodiscard]] Mark mark(std::size_t method, const Vector& weights) const {
    const Vector& phi = study_->methods[method].attribution.values;
    const bool scalable = has_linear_part(weights);
    if (!scalable && phi.squaredNorm() == 0) return {};
    const auto least = [&](const Line& line) {
      return scalable ? line.at(line.best()) : line.square / phi.squaredNorm();
    };
    const Line whole = combined(method, weights, 0);
    Vector without(std::ssize(groups_));
    for (Index k = 0; k < without.size(); ++k) without[k] = least(combined(method, weights, k + 1));
    Mark mark{.value = least(whole), .pseudo = pseudo_values(least(whole), without)};
    if (!scalable) return mark;
    mark.multiple = whole.best();
    double total = 0;
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      const SampledForm& form = study_->metrics[i].form;
      const std::vector<Line>& lines = lines_[method][i];
      HeldOut held_out(form);
      for (std::size_t k = 0; k < groups_.size(); ++k) {
        const double multiple = combined(method, weights, k + 1).best();
        held_out.add(groups_[k], lines[0].at(multiple), lines[k + 1].at(multiple));
      }
      total += weights[i] * held_out.value(form.form()(whole.best() * phi));
    }
    mark.value = total;
    return mark;
  }

  /// The best multiple on all the draws, for a point that is drawn beside the frontier of the same forms.
  [[nodiscard]] std::optional<double> multiple(std::size_t method, const Vector& weights) const {
    return has_linear_part(weights) ? std::optional(combined(method, weights, 0).best()) : std::nullopt;
  }

 private:
  [[nodiscard]] bool has_linear_part(const Vector& weights) const {
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0 && study_->metrics[i].form.form().gain() > 0) return true;
    }
    return false;
  }

  [[nodiscard]] Line combined(std::size_t method, const Vector& weights, std::size_t replicate) const {
    Line sum;
    for (Index i = 0; i < weights.size(); ++i) {
      const Line& line = lines_[method][i][replicate];
      sum = {sum.square + weights[i] * line.square, sum.linear + weights[i] * line.linear,
             sum.constant + weights[i] * line.constant};
    }
    return sum;
  }

  const Case* study_;
  std::vector<int> groups_;

  /// By method, then metric; first on all draws, then without each group.
  std::vector<std::vector<std::vector<Line>>> lines_;
};

/// How far `one` is behind `other`. Both were scored on the same draws, so the errors are paired.
Estimate gap_between(const Mark& one, const Mark& other) {
  const double gap = one.value.value_or(0) - other.value.value_or(0);
  const Estimate noise = one.pseudo.size() > 1 ? mean_of(one.pseudo - other.pseudo) : Estimate{};
  return {gap, gap - (noise.value - noise.low), gap + (noise.high - noise.value)};
}

/// `sign` is -1 for a score that was negated to make lower better.
Json ranking_of(const Case& study, const std::string& name, const std::vector<Mark>& marks, double sign = 1) {
  std::vector<std::size_t> order;
  for (std::size_t m = 0; m < marks.size(); ++m) {
    if (marks[m].value) order.push_back(m);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t m) { return marks[m].value; });
  Json places = Json::array();
  for (const std::size_t m : order) {
    Json matched;  // null without a control to compare with
    for (const std::size_t control : order) {
      if (!study.methods[control].is_control() || study.methods[m].is_control()) continue;
      matched = matched == true || gap_between(marks[m], marks[control]).high >= 0;
    }
    places.push_back({{"name", study.methods[m].name},
                      {"score", sign * marks[m].value.value_or(0)},
                      {"behind_leader", json_of(gap_between(marks[m], marks[order[0]]))},
                      {"no_better_than_control", matched}});
  }
  return {{"metric", name}, {"higher_is_better", sign < 0}, {"places", places}};
}

Json point_of(const Case& study, const PairCase& pair, const Vector& phi) {
  const std::array metrics{&study.metrics[pair.first], &study.metrics[pair.second]};
  std::array<double, 2> scores{};
  double regret = 0;
  double corrected = 0;
  for (const int which : {0, 1}) {
    const MetricCase& metric = *metrics.at(which);
    const QuadraticForm& form = metric.form.form();
    const double own = form.regret(phi);
    scores.at(which) = form.minimum() + own;
    regret += own;
    corrected += metric.minimum ? scores.at(which) - metric.minimum->value : own;
  }
  const auto split = [](double total, double index) {
    return Json{{"total", total}, {"unavoidable", index}, {"own", total - index}};
  };
  const Finding& finding = pair.finding;
  return {{"first", scores[0]},
          {"second", scores[1]},
          {"regret", split(regret, finding.plain.index)},
          {"corrected_regret", split(corrected, finding.index ? finding.index->value : finding.plain.index)}};
}

Json points_for(const Case& study, const PairCase& pair, const Standings& standings) {
  const Index count = std::ssize(study.metrics);
  const Vector both =
      Vector::Unit(count, static_cast<Index>(pair.first)) + Vector::Unit(count, static_cast<Index>(pair.second));
  Json points = Json::array();
  for (std::size_t m = 0; m < study.methods.size(); ++m) {
    const Vector& phi = study.methods[m].attribution.values;
    const auto multiple = standings.multiple(m, both);
    points.push_back({{"name", study.methods[m].name},
                      {"given", point_of(study, pair, phi)},
                      {"multiple", json_of(multiple)},
                      {"best", multiple ? point_of(study, pair, *multiple * phi) : Json()}});
  }
  return points;
}

Json describe_method(const MethodCase& method, Entry& entry) {
  Json json{{"name", method.name},
            {"control", method.is_control()},
            {"given", method.given},
            {"file", entry.add_array("attributions", method.name, Array::of(method.attribution.values))},
            {"settings", method.attribution.settings},
            {"diagnostics", method.attribution.diagnostics}};
  for (const char* key : {"scores", "best_scores", "multiples", "undefined", "curves"}) json[key] = Json::object();
  for (const auto& [name, score] : method.scores) {
    json["scores"][name] = json_of(score.value);
    if (!score.value) json["undefined"][name] = score.reason;
    if (score.curve.size() > 0)
      json["curves"][name] = {{"fraction", json_of(score.fractions)}, {"output", json_of(score.curve)}};
  }
  const auto centre = [&](Index cell) { return json_of(Vector(method.attribution.centres.row(cell))); };
  for (const auto& [first, second, value] : strongest_interactions(method.attribution)) {
    json["interactions"].push_back(
        {{"cells", {first, second}}, {"value", value}, {"from", centre(first)}, {"to", centre(second)}});
  }
  return json;
}

void add_score_rankings(const Case& study, Json& rankings, Json& described) {
  for (std::size_t s = 0; !study.methods.empty() && s < study.methods[0].scores.size(); ++s) {
    const auto& [name, first] = study.methods[0].scores[s];
    const double sign = first.higher_is_better ? -1 : 1;
    std::vector<Mark> marks;
    for (const MethodCase& method : study.methods) {
      const auto& value = method.scores[s].second.value;
      marks.push_back({value ? std::optional(sign * *value) : std::nullopt});
    }
    rankings.push_back(ranking_of(study, name, marks, sign));
    described.push_back({{"name", name},
                         {"higher_is_better", first.higher_is_better},
                         {"ceiling", json_of(first.ceiling)},
                         {"settings", first.settings}});
  }
}

Json winner_of(const Case& study, const AnalysisOptions& options, const Standings& standings) {
  Vector weights = weights_for(study, options);
  for (Index i = 0; i < weights.size(); ++i) weights[i] *= study.metrics[i].ranks_methods() ? 1 : 0;
  if (options.weights.empty() || weights.isZero(0)) return {};
  std::vector<Mark> marks;
  for (std::size_t m = 0; m < study.methods.size(); ++m) marks.push_back(standings.mark(m, weights));
  const Json places = ranking_of(study, "", marks)["places"];
  if (places.empty()) return {};
  return {{"name", places[0]["name"]},
          {"clear", places.size() == 1 || places[1]["behind_leader"]["low"] > 0},
          {"places", places}};
}

}  // namespace

void add_standings(const Case& study, const AnalysisOptions& options, Entry& entry) {
  const Standings standings(study);
  Json methods = Json::array();
  Json rankings = Json::array();
  for (const MethodCase& method : study.methods) methods.push_back(describe_method(method, entry));
  for (Index i = 0; i < std::ssize(study.metrics) && !study.methods.empty(); ++i) {
    const MetricCase& metric = study.metrics[i];
    std::vector<Mark> marks;
    for (std::size_t m = 0; m < study.methods.size(); ++m) {
      const Mark& mark = marks.emplace_back(standings.mark(m, Vector::Unit(std::ssize(study.metrics), i)));
      methods[m]["scores"][metric.name] = metric.form.form()(study.methods[m].attribution.values);
      methods[m]["best_scores"][metric.name] = json_of(mark.value);
      methods[m]["multiples"][metric.name] = json_of(mark.multiple);
      if (!mark.value) methods[m]["undefined"][metric.name] = "the attribution is zero, so it has no shape to rank";
    }
    if (metric.ranks_methods()) rankings.push_back(ranking_of(study, metric.name, marks));
  }
  Json scores = Json::array();
  add_score_rankings(study, rankings, scores);
  for (std::size_t p = 0; p < study.pairs.size(); ++p) {
    entry.json["pairs"][p]["points"] = points_for(study, study.pairs[p], standings);
  }
  entry.json["methods"] = std::move(methods);
  entry.json["scores"] = std::move(scores);
  entry.json["rankings"] = std::move(rankings);
  entry.json["winner"] = winner_of(study, options, standings);
}

}  // namespace incompat::detail

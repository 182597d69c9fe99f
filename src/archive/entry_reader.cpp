#include "archive/entry.hpp"

namespace incompat::detail {
namespace {

template <class Enum, std::size_t Count>
Enum word_in(const Json& json, const std::array<std::string_view, Count>& words) {
  const auto* found = std::ranges::find(words, json.get<std::string>());
  require(found != words.end(), "a stored result holds {}, which this release does not know. Upgrade incompat.",
          text_of(json));
  return static_cast<Enum>(found - words.begin());
}

Verdict verdict_in(const Json& json) {
  for (const Verdict verdict : {Verdict::kConflict, Verdict::kNegligible, Verdict::kNoneDetected}) {
    if (json == to_string(verdict)) return verdict;
  }
  return Verdict::kTooFewDraws;
}

std::optional<Estimate> estimate_in(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Estimate{number_in(json.at("value")), number_in(json.at("low")), number_in(json.at("high"))};
}

std::array<std::optional<double>, 2> both_in(const Json& json) {
  return {optional_in<double>(json.at(0)), optional_in<double>(json.at(1))};
}

std::vector<NamedValue> named_values_in(const Json& json, const char* key) {
  std::vector<NamedValue> values;
  if (!json.contains(key)) return values;
  for (const auto& [name, value] : json[key].items()) values.push_back({name, number_in(value)});
  return values;
}

Subject subject_in(const Json& entry) {
  return {.target = {.index = entry.at("target"),
                     .predicted = entry.at("predicted"),
                     .label = optional_in<std::string>(entry.at("label")).value_or(""),
                     .output = entry.at("output"),
                     .probability = optional_in<double>(entry.at("probability")),
                     .box = optional_in<std::vector<double>>(entry.at("box")).value_or(std::vector<double>{})},
          .value = number_in(entry.at("value")),
          .baseline_value = number_in(entry.at("baseline_value")),
          .shape = entry.at("shape").get<Shape>(),
          .feature_shape = entry.at("feature_shape").get<Shape>(),
          .feature_names =
              optional_in<std::vector<std::string>>(entry.at("feature_names")).value_or(std::vector<std::string>{}),
          .inert_features = entry.at("inert_features")};
}

PairIndices indices_in(const Json& pair) {
  return {.first = pair.at("first"),
          .second = pair.at("second"),
          .verdict = verdict_in(pair.at("verdict")),
          .index = number_in(pair.at("index")),
          .relative_index = number_in(pair.at("relative_index")),
          .pattern_index = number_in(pair.at("pattern_index")),
          .gain_kept = both_in(pair.at("gain_kept")),
          .estimate = estimate_in(pair.at("estimate")),
          .relative_estimate = estimate_in(pair.at("relative_estimate")),
          .pattern_estimate = estimate_in(pair.at("pattern_estimate")),
          .corrected_gain_kept = both_in(pair.at("corrected_gain_kept")),
          .underdetermined = pair.at("underdetermined"),
          .finding = pair.at("finding"),
          .holds_for = pair.at("holds_for"),
          .level_share = optional_in<double>(pair.value("level_share", Json())),
          .joint_share = optional_in<double>(pair.value("joint_share", Json())),
          .joint_estimate = estimate_in(pair.value("joint_estimate", Json()))};
}

Mode mode_in(const Json& mode) {
  return {.mu = number_in(mode.at("mu")),
          .lambda = optional_in<double>(mode.at("lambda")).value_or(std::numeric_limits<double>::infinity()),
          .beta1 = number_in(mode.at("beta1")),
          .beta2 = number_in(mode.at("beta2")),
          .contribution = number_in(mode.at("contribution")),
          .paper_beta1 = optional_in<double>(mode.value("paper_beta1", Json())),
          .paper_beta2 = optional_in<double>(mode.value("paper_beta2", Json()))};
}

FrontierPoint frontier_in(const Json& point) {
  return {.balance = number_in(point.at("balance")),
          .weight = number_in(point.at("weight")),
          .scores = {number_in(point.at("first")), number_in(point.at("second"))},
          .corrected = {number_in(point.at("corrected").at(0)), number_in(point.at("corrected").at(1))}};
}

PairScores scores_in(const Json& scores) {
  const auto split = [](const Json& regret) {
    return Regret{number_in(regret.at("total")), number_in(regret.at("unavoidable")), number_in(regret.at("own"))};
  };
  return {number_in(scores.at("first")), number_in(scores.at("second")), split(scores.at("regret")),
          split(scores.at("corrected_regret"))};
}

bool says_no_signal(const Json& item) { return item.value("verdict", Json()) == to_string(Outcome::kNoSignal); }

/// The value of an enumeration, up to `last`, that has this word.
template <class Enum>
Enum value_named(const Json& word, Enum last) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (word == to_string(static_cast<Enum>(value))) return static_cast<Enum>(value);
  }
  refuse("a stored result holds {}, which this release does not know. Upgrade incompat.", text_of(word));
}

MethodGap gap_in(const Json& gap) {
  return {gap.at("name"), items_of(gap.at("shares"), number_in), number_in(gap.at("own")),
          number_in(gap.at("unavoidable"))};
}

MethodPoint point_in(const Json& point) {
  MethodPoint result{point.at("name"), scores_in(point.at("given")), optional_in<double>(point.at("multiple"))};
  if (!point.at("best").is_null()) result.best = scores_in(point["best"]);
  result.no_signal = says_no_signal(point);
  return result;
}

Place place_in(const Json& place) {
  return {place.at("name"), number_in(place.at("score")), estimate_in(place.at("behind_leader")).value_or(Estimate{}),
          optional_in<bool>(place.at("no_better_than_control")), says_no_signal(place)};
}

/// A ranking that does not list its controls was held against all that the entry has.
Ranking ranking_in(const Json& ranking, const Json& methods) {
  std::vector<std::string> controls;
  for (const Json& method : methods) {
    if (method.at("control")) controls.push_back(method.at("name"));
  }
  return {ranking.at("metric"), ranking.at("higher_is_better"), items_of(ranking.at("places"), place_in),
          ranking.value("as_given", false), ranking.value("controls", controls)};
}

ScoreResult score_in(const Json& score) {
  return {score.at("name"),
          score.at("higher_is_better"),
          optional_in<double>(score.at("ceiling")),
          score.at("settings").get<Settings>(),
          value_named(score.value("family", Json("other")), Family::kAxioms),
          score.value("passes", 0.0)};
}

BandResult numbers_of_band_in(const Json& band) {
  return {{.mu_low = number_in(band.at("mu_low")),
           .mu_high = number_in(band.at("mu_high")),
           .first_mode = band.at("first_mode"),
           .modes = band.at("modes"),
           .contribution = number_in(band.at("contribution")),
           .picture = {}},
          optional_in<double>(band.at("share")),
          number_in(band.at("corrected_contribution")),
          optional_in<double>(band.at("corrected_share")),
          word_in<BandResult::Dominant>(band.at("dominant"), kDominantWords),
          estimate_in(band.value("estimate", Json()))};
}

SweptPair swept_in(const Json& pair) {
  const auto change_in = [&](const char* key) {
    if (!pair.contains(key)) return Change{};
    return Change{estimate_in(pair[key].at("index")), estimate_in(pair[key].at("joint_share"))};
  };
  return {indices_in(pair), items_of(pair.value("bands", Json()), numbers_of_band_in), change_in("change"),
          change_in("change_from_first")};
}

SweepStep step_in(const Json& step) {
  return {step.at("setting"), step.at("value"), step.at("features"), items_of(step.at("pairs"), swept_in)};
}

SetResult set_in(const Json& set, const std::vector<MetricResult>& metrics) {
  const auto by_metric = [&](const Json& values) {
    return Vector(
        Vector::NullaryExpr(std::ssize(metrics), [&](Index i) { return number_in(values.at(metrics[i].name)); }));
  };
  const auto position_of = [&](const Json& name) -> Index {
    return std::ranges::find(metrics, name.get<std::string>(), &MetricResult::name) - metrics.begin();
  };
  return {
      {.index = number_in(set.at("index")),
       .parts = by_metric(set.at("parts")),
       .estimate = estimate_in(set.at("estimate")),
       .corrected_parts = by_metric(set.at("corrected_parts")),
       .joint_share = optional_in<double>(set.at("joint_share")),
       .joint_estimate = estimate_in(set.at("joint_estimate")),
       .underdetermined = set.at("underdetermined"),
       .verdict = verdict_in(set.at("verdict")),
       .conflicting = items_of(set.at("conflicting"), [&](const Json& names) { return items_of(names, position_of); }),
       .all_subsets_tried = set.at("all_subsets_tried")},
      set.at("finding")};
}

CellInteraction interaction_in(const Json& pair) {
  return {pair.at("cells").get<std::array<Index, 2>>(), number_in(pair.at("value")),
          pair.at("from").get<std::array<double, 2>>(), pair.at("to").get<std::array<double, 2>>()};
}

MethodScore method_score_in(const Json& method, const std::string& name) {
  MethodScore score{.name = name,
                    .is_metric = method.at("best_scores").contains(name),
                    .value = optional_in<double>(method.at("scores").at(name)),
                    .best = optional_in<double>(method.at("best_scores").value(name, Json())),
                    .multiple = optional_in<double>(method.at("multiples").value(name, Json())),
                    .undefined = method.at("undefined").value(name, "")};
  if (method.contains("estimates")) score.estimate = estimate_in(method["estimates"].value(name, Json()));
  if (method.contains("records") && method["records"].contains(name)) {
    const Json& record = method["records"][name];
    score.record = {word_in<DataSetRecord::Reduction>(record.at("reduction"), kReductionWords),
                    vector_in(record.at("values")), number_in(record.at("reach"))};
  }
  if (method.at("curves").contains(name)) {
    score.fractions = vector_in(method["curves"][name].at("fraction"));
    score.curve = vector_in(method["curves"][name].at("output"));
  }
  return score;
}

/// Reads the parts that may have arrays in files.
class Reader {
 public:
  explicit Reader(const ArrayReader& read) : read_(&read) {}

  [[nodiscard]] MetricResult metric_in(const Json& metric) const {
    return {.name = metric.at("name"),
            .minimum = number_in(metric.at("minimum")),
            .minimum_estimate = estimate_in(metric.at("minimum_estimate")),
            .rank = optional_in<Index>(metric.at("rank")),
            .score_of_zero = number_in(metric.at("score_of_zero")),
            .gain = number_in(metric.at("gain")),
            .draws = metric.at("draws"),
            .sampled_matrix = metric.at("matrix") == "sampled",
            .settings = metric.at("settings").get<Settings>(),
            .optimum = values_in(metric.at("optimum"))};
  }

  [[nodiscard]] PairResult pair_in(const Json& pair) const {
    PairResult result{indices_in(pair)};
    result.solver = word_in<Solver>(pair.at("solver"), kSolverWords);
    result.converged = pair.at("converged");
    result.modes_converged = pair.at("modes_converged");
    result.modes = items_of(pair.at("modes"), mode_in);
    result.remainder = number_in(pair.at("remainder"));
    result.bands = items_of(pair.at("bands"), [&](const Json& band) { return band_in(band); });
    result.feature_map = values_in(pair.at("feature_map"));
    result.map_from_halves = pair.at("map_from_halves");
    result.pictures_are_noise = pair.at("pictures_are_noise");
    result.frontier = items_of(pair.at("frontier"), frontier_in);
    result.points = items_of(pair.at("points"), point_in);
    result.mode_vectors = vectors_in(pair.value("mode_vectors", Json()), std::ssize(result.modes));
    result.paper_vectors = vectors_in(pair.value("paper_vectors", Json()), std::ssize(result.modes));
    return result;
  }

  [[nodiscard]] MethodResult method_in(const Json& method) const {
    MethodResult result{.name = method.at("name"),
                        .control = method.at("control"),
                        .given = method.at("given"),
                        .values = values_in(method.at("file")),
                        .settings = method.at("settings").get<Settings>(),
                        .interactions = items_of(method.value("interactions", Json()), interaction_in),
                        .is_random = method.value("random", false)};
    for (const auto& [name, value] : named_values_in(method, "diagnostics")) result.diagnostics[name] = value;
    for (const auto& score : method.at("scores").items()) result.scores.push_back(method_score_in(method, score.key()));
    return result;
  }

  [[nodiscard]] Takeaway takeaway_in(const Json& takeaway) const {
    return {.name = takeaway.at("name"),
            .values = values_in(takeaway.at("file")),
            .scores = named_values_in(takeaway, "scores"),
            .fitted_scores = named_values_in(takeaway, "fitted_scores"),
            .weights = named_values_in(takeaway, "weights"),
            .shares = named_values_in(takeaway, "shares"),
            .own_sensitivity = optional_in<double>(takeaway.value("own_sensitivity", Json()))};
  }

  [[nodiscard]] Ceiling ceiling_in(const Json& ceiling) const {
    return {.score = ceiling.at("score"),
            .higher_is_better = ceiling.at("higher_is_better"),
            .certainty = value_named(ceiling.at("certainty"), Certainty::kFound),
            .floor = number_in(ceiling.at("floor")),
            .best = number_in(ceiling.at("best")),
            .floor_estimate = estimate_in(ceiling.at("floor_estimate")),
            .estimate = estimate_in(ceiling.at("estimate")),
            .has_signal = ceiling.at("has_signal"),
            .attribution = best_in(ceiling),
            .shares = named_values_in(ceiling, "shares"),
            .on_others = named_values_in(ceiling, "on_others")};
  }

  [[nodiscard]] Tradeoff tradeoff_in(const Json& json) const {
    const auto scores_at = [](const Json& point) {
      return std::array{number_in(point.at("first")), number_in(point.at("second"))};
    };
    const Json names = json.contains("scores") ? json["scores"] : Json::array({json.at("first"), json.at("second")});
    Tradeoff result{.scores = names.get<std::vector<std::string>>(),
                    .verdict = value_named(json.at("verdict"), Outcome::kNoFrontier),
                    .joint_share = optional_in<double>(json.at("joint_share")),
                    .estimate = estimate_in(json.at("estimate")),
                    .attribution = best_in(json),
                    .by_construction = json.at("by_construction"),
                    .frontier = items_of(json.at("frontier"), scores_at),
                    .methods = items_of(json.at("methods"), gap_in),
                    .rank_agreement = optional_in<double>(json.at("rank_agreement")),
                    .finding = json.at("finding")};
    if (!json.at("certainty").is_null()) result.certainty = value_named(json["certainty"], Certainty::kFound);
    if (!json.contains("modes")) return result;
    result.conflict = ConflictMap{.index = number_in(json.at("index")),
                                  .modes = items_of(json["modes"], mode_in),
                                  .bands = items_of(json.at("bands"), [&](const Json& band) { return band_in(band); }),
                                  .feature_map = values_in(json.at("feature_map")),
                                  .map_from_halves = json.at("map_from_halves"),
                                  .pictures_are_noise = json.at("pictures_are_noise")};
    return result;
  }

 private:
  [[nodiscard]] Vector best_in(const Json& item) const {
    return item.at("attribution").is_null() ? Vector() : values_in(item["attribution"].at("file"));
  }

  /// Reads values that are stored as a list, as the path of a file, or as null.
  [[nodiscard]] Vector values_in(const Json& json) const {
    if (!json.is_string()) return vector_in(json);
    return *read_ ? (*read_)(json.get<std::string>()) : Vector();
  }

  [[nodiscard]] BandResult band_in(const Json& band) const {
    BandResult result = numbers_of_band_in(band);
    result.picture = values_in(band.at("picture"));
    return result;
  }

  /// Returns one vector in each column, although the file has one in each row.
  [[nodiscard]] Matrix vectors_in(const Json& path, Index count) const {
    const Vector values = values_in(path);
    return values.size() == 0 || count == 0 ? Matrix() : Matrix(values.reshaped(values.size() / count, count));
  }

  const ArrayReader* read_;
};

}  // namespace

std::vector<Notice> notices_in(const Json& lines) {
  const std::string mark = Notice{Severity::kWarning, ""}.line();
  return items_of(lines, [&](const Json& stored) {
    const auto line = stored.get<std::string>();
    return line.starts_with(mark) ? Notice{Severity::kWarning, line.substr(mark.size())}
                                  : Notice{Severity::kNote, line};
  });
}

InputResult result_in(const Json& entry, const ArrayReader& read) {
  const Reader reader(read);
  InputResult result{
      .name = entry.at("name"),
      .features = entry.at("features"),
      .setting = entry.at("setting"),
      .forward_passes = entry.at("forward_passes"),
      .gradient_passes = entry.value("gradient_passes", Index{0}),
      .notices = notices_in(entry.at("notices")),
      .metrics = items_of(entry.at("metrics"), [&](const Json& metric) { return reader.metric_in(metric); }),
      .pairs = items_of(entry.at("pairs"), [&](const Json& pair) { return reader.pair_in(pair); }),
      .set_index = optional_in<double>(entry.at("set_index")),
      .methods = items_of(entry.at("methods"), [&](const Json& method) { return reader.method_in(method); }),
      .scores = items_of(entry.at("scores"), score_in),
      .rankings = items_of(entry.at("rankings"), [&](const Json& one) { return ranking_in(one, entry.at("methods")); }),
      .takeaways = items_of(entry.at("takeaways"), [&](const Json& one) { return reader.takeaway_in(one); }),
      .sweep = items_of(entry.value("sweep", Json()), step_in),
      .ceilings = items_of(entry.value("ceilings", Json()), [&](const Json& one) { return reader.ceiling_in(one); }),
      .tradeoffs = items_of(entry.value("tradeoffs", Json()), [&](const Json& one) { return reader.tradeoff_in(one); }),
      .search_passes = entry.value("search_passes", Index{0})};
  if (const Json all = entry.value("all_scores", Json()); !all.is_null()) result.all_scores = reader.tradeoff_in(all);
  if (const Json set = entry.value("set", Json()); !set.is_null()) result.set = set_in(set, result.metrics);
  if (!entry.at("target").is_null()) result.subject = subject_in(entry);
  if (const Json& winner = entry.at("winner"); !winner.is_null()) {
    result.winner = Winner{winner.at("name"), winner.at("clear"), items_of(winner.at("places"), place_in),
                           winner.value("noise_left_out", false)};
  }
  return result;
}

}  // namespace incompat::detail

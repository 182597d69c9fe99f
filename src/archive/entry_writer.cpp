#include "archive/entry.hpp"
#include "archive/layout.hpp"
#include "forms/sample.hpp"
#include "io/npy.hpp"

namespace incompat::detail {
namespace {

/// A longer list of values goes into a file, whose path stands in the JSON.
constexpr Index kMostInline = 4096;

Json object_of(const std::vector<NamedValue>& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values) json[name] = value;
  return json;
}

Json heading_of(const InputResult& result) {
  if (!result.subject) {
    return {{"name", result.name},
            {"target", nullptr},
            {"features", result.features},
            {"setting", result.setting},
            {"forward_passes", result.forward_passes},
            {"notices", json_of(result.notices)}};
  }
  const Subject& subject = *result.subject;
  const Target& target = subject.target;
  return {{"name", result.name},
          {"target", target.index},
          {"label", text_or_null(target.label)},
          {"predicted", target.predicted},
          {"probability", json_of(target.probability)},
          {"output", target.output},
          {"box", target.box.empty() ? Json() : Json(target.box)},
          {"value", subject.value},
          {"baseline_value", subject.baseline_value},
          {"shape", subject.shape},
          {"features", result.features},
          {"feature_shape", subject.feature_shape},
          {"feature_names", subject.feature_names.empty() ? Json() : Json(subject.feature_names)},
          {"inert_features", subject.inert_features},
          {"setting", result.setting},
          {"forward_passes", result.forward_passes},
          {"gradient_passes", result.gradient_passes},
          {"notices", json_of(result.notices)}};
}

Json indices_json(const PairIndices& pair) {
  const auto both = [](const auto& kept) { return Json::array({json_of(kept[0]), json_of(kept[1])}); };
  return {{"first", pair.first},
          {"second", pair.second},
          {"verdict", to_string(pair.verdict)},
          {"finding", pair.finding},
          {"holds_for", pair.holds_for},
          {"index", pair.index},
          {"relative_index", pair.relative_index},
          {"pattern_index", pair.pattern_index},
          {"gain_kept", both(pair.gain_kept)},
          {"estimate", json_of(pair.estimate)},
          {"relative_estimate", json_of(pair.relative_estimate)},
          {"pattern_estimate", json_of(pair.pattern_estimate)},
          {"corrected_gain_kept", both(pair.corrected_gain_kept)},
          {"underdetermined", pair.underdetermined},
          {"level_share", json_of(pair.level_share)},
          {"joint_share", json_of(pair.joint_share)},
          {"joint_estimate", json_of(pair.joint_estimate)}};
}

Json mode_json(const Mode& mode) {
  return {{"mu", mode.mu},
          {"lambda", mode.lambda},
          {"beta1", mode.beta1},
          {"beta2", mode.beta2},
          {"contribution", mode.contribution},
          {"paper_beta1", json_of(mode.paper_beta1)},
          {"paper_beta2", json_of(mode.paper_beta2)}};
}

/// A band's numbers, without its picture.
Json numbers_json(const BandResult& band) {
  return {{"mu_low", band.mu_low},
          {"mu_high", band.mu_high},
          {"first_mode", band.first_mode},
          {"modes", band.modes},
          {"contribution", band.contribution},
          {"share", json_of(band.share)},
          {"corrected_contribution", band.corrected_contribution},
          {"corrected_share", json_of(band.corrected_share)},
          {"estimate", json_of(band.estimate)},
          {"dominant", kDominantWords.at(static_cast<std::size_t>(band.dominant))}};
}

Json set_json(const std::optional<SetResult>& set, const std::vector<MetricResult>& metrics) {
  if (!set) return {};
  const auto by_metric = [&](const Vector& values) {
    Json json = Json::object();
    for (Index i = 0; i < values.size(); ++i) json[metrics[i].name] = values[i];
    return json;
  };
  const auto names_in = [&](const std::vector<Index>& subset) {
    return list_of(subset, [&](Index i) { return metrics[i].name; });
  };
  return {{"verdict", to_string(set->verdict)},
          {"finding", set->finding},
          {"index", set->index},
          {"estimate", json_of(set->estimate)},
          {"joint_share", json_of(set->joint_share)},
          {"joint_estimate", json_of(set->joint_estimate)},
          {"parts", by_metric(set->parts)},
          {"corrected_parts", by_metric(set->corrected_parts)},
          {"underdetermined", set->underdetermined},
          {"conflicting", list_of(set->conflicting, names_in)},
          {"all_subsets_tried", set->all_subsets_tried}};
}

Json swept_json(const SweptPair& pair) {
  const auto change_json = [](const Change& change) {
    return Json{{"index", json_of(change.index)}, {"joint_share", json_of(change.joint_share)}};
  };
  Json json = indices_json(pair);
  json.update({{"bands", list_of(pair.bands, numbers_json)},
               {"change", change_json(pair.change)},
               {"change_from_first", change_json(pair.change_from_first)}});
  return json;
}

Json weighted_point_json(const FrontierPoint& point) {
  return {{"weight", point.weight},
          {"balance", point.balance},
          {"first", point.scores[0]},
          {"second", point.scores[1]},
          {"corrected", point.corrected}};
}

Json scores_json(const PairScores& scores) {
  const auto split = [](const Regret& regret) {
    return Json{{"total", regret.total}, {"unavoidable", regret.unavoidable}, {"own", regret.own}};
  };
  return {{"first", scores.first},
          {"second", scores.second},
          {"regret", split(scores.regret)},
          {"corrected_regret", split(scores.corrected_regret)}};
}

Json verdict_on_signal(bool no_signal) { return no_signal ? Json(to_string(Outcome::kNoSignal)) : Json(); }

Json gap_json(const MethodGap& gap) {
  return {{"name", gap.name}, {"shares", gap.shares}, {"own", gap.own}, {"unavoidable", gap.unavoidable}};
}

Json point_json(const MethodPoint& point) {
  return {{"name", point.name},
          {"given", scores_json(point.given)},
          {"multiple", json_of(point.multiple)},
          {"best", point.best ? scores_json(*point.best) : Json()},
          {"verdict", verdict_on_signal(point.no_signal)}};
}

Json place_json(const Place& place) {
  return {{"name", place.name},
          {"score", place.score},
          {"behind_leader", json_of(std::optional(place.behind_leader))},
          {"no_better_than_control", json_of(place.no_better_than_control)},
          {"verdict", verdict_on_signal(place.no_signal)}};
}

Json ranking_json(const Ranking& ranking) {
  return {{"metric", ranking.metric},
          {"higher_is_better", ranking.higher_is_better},
          {"places", list_of(ranking.places, place_json)},
          {"as_given", ranking.as_given},
          {"controls", ranking.controls}};
}

Json score_json(const ScoreResult& score) {
  return {
      {"name", score.name},         {"higher_is_better", score.higher_is_better}, {"ceiling", json_of(score.ceiling)},
      {"settings", score.settings}, {"family", to_string(score.family)},          {"passes", score.passes}};
}

Json winner_json(const std::optional<Winner>& winner) {
  if (!winner) return {};
  return {{"name", winner->name},
          {"clear", winner->clear},
          {"noise_left_out", winner->noise_left_out},
          {"places", list_of(winner->places, place_json)}};
}

Json step_json(const SweepStep& step) {
  return {{"setting", step.setting},
          {"value", step.value},
          {"features", step.features},
          {"pairs", list_of(step.pairs, swept_json)}};
}

/// Writes the parts that put arrays into files.
class Writer {
 public:
  explicit Writer(std::string input) : input_(std::move(input)) {}

  Files take_files() { return std::move(files_); }

  std::string add_file(std::string_view folder, const std::string& name, std::string_view extension,
                       std::string bytes) {
    std::string path = fmt::format("{}/{}{}", layout::folder_of(input_, folder), file_name_for(name), extension);
    files_[path] = std::move(bytes);
    return path;
  }

  Json metric_json(const MetricResult& metric) {
    return {{"name", metric.name},
            {"minimum", metric.minimum},
            {"minimum_estimate", json_of(metric.minimum_estimate)},
            {"rank", json_of(metric.rank)},
            {"gain", metric.gain},
            {"score_of_zero", metric.score_of_zero},
            {"draws", metric.draws},
            {"matrix", metric.sampled_matrix ? "sampled" : "exact"},
            {"settings", metric.settings},
            {"optimum", per_feature("optimum of " + metric.name, metric.optimum)}};
  }

  /// `label` names the pair's files.
  Json pair_json(const PairResult& pair, const std::string& label) {
    Json json = indices_json(pair);
    json.update({{"solver", kSolverWords.at(static_cast<std::size_t>(pair.solver))},
                 {"converged", pair.converged},
                 {"modes_converged", pair.modes_converged},
                 {"modes", list_of(pair.modes, mode_json)},
                 {"remainder", pair.remainder},
                 {"bands", bands_json(pair.bands, label)},
                 {"feature_map", per_feature("feature map of " + label, pair.feature_map)},
                 {"map_from_halves", pair.map_from_halves},
                 {"pictures_are_noise", pair.pictures_are_noise},
                 {"frontier", list_of(pair.frontier, weighted_point_json)},
                 {"points", list_of(pair.points, point_json)}});
    add_vectors(json, "mode_vectors", "modes of " + label, pair.mode_vectors);
    add_vectors(json, "paper_vectors", "paper modes of " + label, pair.paper_vectors);
    return json;
  }

  Json method_json(const MethodResult& method) {
    Json json{{"name", method.name},         {"control", method.control},
              {"given", method.given},       {"file", add_array(layout::kAttributions, method.name, method.values)},
              {"settings", method.settings}, {"diagnostics", method.diagnostics}};
    for (const char* key : {"scores", "best_scores", "multiples", "undefined", "curves", "estimates"})
      json[key] = Json::object();
    json["random"] = method.is_random;
    for (const MethodScore& score : method.scores) {
      json["scores"][score.name] = json_of(score.value);
      if (score.is_metric) {
        json["best_scores"][score.name] = json_of(score.best);
        json["multiples"][score.name] = json_of(score.multiple);
      }
      if (!(score.is_metric ? score.best : score.value)) json["undefined"][score.name] = score.undefined;
      if (score.estimate) json["estimates"][score.name] = json_of(score.estimate);
      if (score.record) {
        json["records"][score.name] = {
            {"reduction", kReductionWords.at(static_cast<std::size_t>(score.record->reduction))},
            {"values", json_of(score.record->values)},
            {"reach", score.record->reach}};
      }
      if (score.curve.size() > 0) {
        json["curves"][score.name] = {{"fraction", json_of(score.fractions)}, {"output", json_of(score.curve)}};
      }
    }
    for (const CellInteraction& pair : method.interactions) {
      json["interactions"].push_back(
          {{"cells", pair.cells}, {"value", pair.value}, {"from", pair.from}, {"to", pair.to}});
    }
    return json;
  }

  Json takeaway_json(const Takeaway& takeaway) {
    Json json{{"name", takeaway.name},
              {"file", add_array(layout::kTakeaways, takeaway.name, takeaway.values)},
              {"scores", object_of(takeaway.scores)},
              {"fitted_scores", object_of(takeaway.fitted_scores)}};
    if (!takeaway.weights.empty()) json["weights"] = object_of(takeaway.weights);
    if (!takeaway.shares.empty()) {
      json["shares"] = object_of(takeaway.shares);
      json["own_sensitivity"] = json_of(takeaway.own_sensitivity);
    }
    return json;
  }

  Json ceiling_json(const Ceiling& ceiling) {
    return {{"score", ceiling.score},
            {"best", ceiling.best},
            {"floor", ceiling.floor},
            {"certainty", to_string(ceiling.certainty)},
            {"higher_is_better", ceiling.higher_is_better},
            {"estimate", json_of(ceiling.estimate)},
            {"floor_estimate", json_of(ceiling.floor_estimate)},
            {"has_signal", ceiling.has_signal},
            {"shares", object_of(ceiling.shares)},
            {"on_others", object_of(ceiling.on_others)},
            {"attribution", best_json({ceiling.score}, ceiling.attribution)}};
  }

  Json tradeoff_json(const Tradeoff& tradeoff) {
    Json json = names_json(tradeoff.scores);
    json.update({{"certainty", tradeoff.certainty ? Json(to_string(*tradeoff.certainty)) : Json()},
                 {"joint_share", json_of(tradeoff.joint_share)},
                 {"estimate", json_of(tradeoff.estimate)},
                 {"verdict", to_string(tradeoff.verdict)},
                 {"finding", tradeoff.finding},
                 {"by_construction", tradeoff.by_construction},
                 {"frontier", frontier_json(tradeoff.frontier)},
                 {"methods", list_of(tradeoff.methods, gap_json)},
                 {"rank_agreement", json_of(tradeoff.rank_agreement)},
                 {"attribution", best_json(tradeoff.scores, tradeoff.attribution)}});
    if (!tradeoff.conflict) return json;
    const ConflictMap& map = *tradeoff.conflict;
    const std::string label = fmt::format("{}", fmt::join(tradeoff.scores, "+"));
    json.update({{"index", map.index},
                 {"modes", list_of(map.modes, mode_json)},
                 {"bands", bands_json(map.bands, label)},
                 {"feature_map", per_feature("feature map of " + label, map.feature_map)},
                 {"map_from_halves", map.map_from_halves},
                 {"pictures_are_noise", map.pictures_are_noise}});
    return json;
  }

 private:
  Json best_json(const std::vector<std::string>& scores, const Vector& values) {
    if (values.size() == 0) return {};
    const std::string name = name_of_best(scores);
    return {{"name", name}, {"file", add_array(layout::kTakeaways, name, values)}};
  }

  Json bands_json(const std::vector<BandResult>& bands, const std::string& label) {
    Json json = Json::array();
    for (const BandResult& band : bands)
      json.push_back(band_json(band, fmt::format("band {} of {}", json.size(), label)));
    return json;
  }

  std::string add_array(std::string_view folder, const std::string& name, const Vector& values) {
    return add_file(folder, name, ".npy", encode_npy(Array::of(values)));
  }

  /// The file has one vector in each row.
  void add_vectors(Json& json, const char* key, const std::string& name, const Matrix& vectors) {
    if (vectors.size() == 0) return;
    json[key] = add_file(layout::kArrays, name, ".npy", encode_npy(Array::of_matrix(vectors.transpose())));
  }

  Json per_feature(const std::string& name, const Vector& values) {
    return values.size() <= kMostInline ? json_of(values) : Json(add_array(layout::kArrays, name, values));
  }

  Json band_json(const BandResult& band, const std::string& label) {
    Json json = numbers_json(band);
    json["picture"] = band.picture.size() > 0 ? per_feature(label, band.picture) : Json();
    return json;
  }

  std::string input_;
  Files files_;
};

}  // namespace

Json json_of(const std::optional<Estimate>& estimate) {
  if (!estimate) return {};
  return {{"value", estimate->value}, {"low", estimate->low}, {"high", estimate->high}};
}

Json names_json(const std::vector<std::string>& scores) {
  return scores.size() == 2 ? Json{{"first", scores[0]}, {"second", scores[1]}} : Json{{"scores", scores}};
}

Json frontier_json(const std::vector<std::array<double, 2>>& points) {
  return list_of(points, [](const auto& point) { return Json{{"first", point[0]}, {"second", point[1]}}; });
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const std::vector<Notice>& notices) { return list_of(notices, &Notice::line); }

Entry entry_of(const Study& study, const View& view, bool save_forms) {
  const InputResult& result = study.result;
  const FormSet& forms = study.measured.forms;
  Writer writer(result.name);
  Json json = heading_of(result);
  json["ceilings"] = list_of(result.ceilings, [&](const Ceiling& one) { return writer.ceiling_json(one); });
  json["tradeoffs"] = list_of(result.tradeoffs, [&](const Tradeoff& one) { return writer.tradeoff_json(one); });
  json["all_scores"] = result.all_scores ? writer.tradeoff_json(*result.all_scores) : Json();
  json["search_passes"] = result.search_passes;
  json["set_index"] = json_of(result.set_index);
  json["set"] = set_json(result.set, result.metrics);
  json["metrics"] = list_of(result.metrics, [&](const MetricResult& metric) { return writer.metric_json(metric); });
  for (std::size_t i = 0; save_forms && i < forms.metrics.size(); ++i) {
    const MeasuredMetric& metric = forms.metrics[i];
    json["metrics"][i]["form"] = writer.add_file(layout::kForms, metric.name, ".npz", encode_form(metric.unheld));
  }
  json["pairs"] = Json::array();
  for (std::size_t i = 0; i < result.pairs.size(); ++i) {
    const std::string label = fmt::format("pair {}-{}", forms.pairs[i].first, forms.pairs[i].second);
    json["pairs"].push_back(writer.pair_json(result.pairs[i], label));
  }
  json["methods"] = list_of(result.methods, [&](const MethodResult& method) { return writer.method_json(method); });
  json["scores"] = list_of(result.scores, score_json);
  json["rankings"] = list_of(result.rankings, ranking_json);
  json["winner"] = winner_json(result.winner);
  json["takeaways"] = list_of(result.takeaways, [&](const Takeaway& one) { return writer.takeaway_json(one); });
  json["view"] = layout::view_of(result.name);
  if (result.subject) json["sweep"] = list_of(result.sweep, step_json);

  Entry entry{std::move(json), writer.take_files()};
  entry.files[layout::view_of(result.name)] = text_of(json_of(view));
  return entry;
}

}  // namespace incompat::detail

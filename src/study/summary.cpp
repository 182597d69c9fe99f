#include "study/summary.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analysis/jackknife.hpp"

namespace incompat::detail {
namespace {

constexpr std::size_t kExtremes = 5;

using Values = std::vector<double>;

/// The corrected value where there is one. It is not clipped at 0, which would bias a mean.
Json estimate_in(const Json& pair, const char* estimate, const char* plain) {
  if (!pair.at(estimate).is_null()) return pair[estimate];
  return {{"value", pair.at(plain)}, {"low", nullptr}, {"high", nullptr}};
}

double quantile_of(const Values& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

/// The interval is Student's, for the mean over inputs.
Json statistics_of(Values values) {
  Json result{{"mean", nullptr}, {"median", nullptr}, {"low", nullptr}, {"high", nullptr}, {"n", values.size()}};
  if (values.empty()) return result;
  std::ranges::sort(values);
  result["mean"] = result["median"] = quantile_of(values, 0.5);
  if (values.size() == 1) return result;
  const Estimate mean = mean_of(Eigen::Map<const Vector>(values.data(), std::ssize(values)));
  result.update({{"mean", mean.value}, {"low", mean.low}, {"high", mean.high}});
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) result["quartiles"].push_back(quantile_of(values, share));
  return result;
}

Json pair_statistics(const std::vector<const Json*>& rows, std::size_t pair, const char* key) {
  Values values;
  for (const Json* row : rows) values.push_back(row->at("pairs").at(pair).at(key).at("value"));
  Json result = statistics_of(std::move(values));
  if (rows.size() == 1) {
    for (const char* end : {"low", "high"}) result[end] = (*rows[0])["pairs"][pair][key][end];
  }
  return result;
}

Json summary_of_pair(const Json& all, std::size_t pair) {
  std::vector<const Json*> rows;
  std::map<Json, std::vector<const Json*>> classes;
  std::map<std::string, int> verdicts;
  for (const Json& row : all) {
    const Json& found = row.at("pairs").at(pair);
    ++verdicts[found.at("verdict")];
    if (found.at("underdetermined") == true) continue;  // its index says nothing
    rows.push_back(&row);
    classes[row.at("target")].push_back(&row);
  }
  const Json& names = all[0]["pairs"][pair];
  Json result{{"first", names["first"]}, {"second", names["second"]}, {"statistic", "relative_index"}};
  result.update(pair_statistics(rows, pair, "relative_index"));
  for (const char* key : {"index", "relative_index", "pattern_index"}) result[key] = pair_statistics(rows, pair, key);
  result["verdicts"] = verdicts;
  result["by_class"] = Json::array();
  for (const auto& [target, members] : classes) {
    Json one{{"target", target}, {"label", members[0]->at("label")}};
    one.update(pair_statistics(members, pair, "relative_index"));
    result["by_class"].push_back(std::move(one));
  }
  std::ranges::stable_sort(rows, std::greater{}, [&](const Json* row) {
    return (*row)["pairs"][pair]["relative_index"]["value"].get<double>();
  });
  for (const char* key : {"most_conflict", "least_conflict"}) result[key] = Json::array();
  for (std::size_t i = 0; i < std::min(kExtremes, rows.size()); ++i) {
    result["most_conflict"].push_back(rows[i]->at("name"));
    result["least_conflict"].push_back(rows[rows.size() - 1 - i]->at("name"));
  }
  return result;
}

/// One metric's marks: for each method, by input.
class League {
 public:
  League(const Json& rows, const std::string& metric) : metric_(metric) {
    for (std::size_t input = 0; input < rows.size(); ++input) {
      const Json& marks = rows[input].at("marks");
      if (!marks.contains(metric)) continue;
      sign_ = marks[metric].at("higher_is_better") == true ? -1 : 1;
      bool first = true;
      for (const auto& [method, value] : marks[metric].at("values").items()) {
        if (!value.is_number()) continue;
        marks_[method][input] = value;
        wins_[method] += std::exchange(first, false) ? 1 : 0;
      }
      for (const Json& control : rows[input].at("controls")) controls_.insert(control.get<std::string>());
    }
  }

  void add_to(Json& summary) const {
    std::vector<Json> places;
    for (const auto& [method, by_input] : marks_) {
      Values values;
      for (const auto& mark : by_input) values.push_back(mark.second);
      places.push_back({{"name", method}, {"metric", metric_}, {"higher_is_better", sign_ < 0}});
      places.back().update(statistics_of(std::move(values)));
    }
    std::ranges::stable_sort(places, {}, [&](const Json& place) { return sign_ * place["mean"].get<double>(); });
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::string method = places[i]["name"];
      Json matched;
      for (const auto& control : controls_) {
        if (controls_.contains(method) || !marks_.contains(control)) continue;
        const Json gap = gap_between(method, control);
        if (!gap["high"].is_null()) matched = matched == true || gap["high"] >= 0;
      }
      summary.push_back(places[i]);
      summary.back().update({{"rank", i + 1},
                             {"wins", wins_.at(method)},
                             {"behind_leader", gap_between(method, places[0]["name"])},
                             {"no_better_than_control", matched}});
    }
  }

 private:
  /// Paired by input.
  [[nodiscard]] Json gap_between(const std::string& one, const std::string& other) const {
    Values gaps;
    for (const auto& [input, value] : marks_.at(one)) {
      const auto found = marks_.at(other).find(input);
      if (found != marks_.at(other).end()) gaps.push_back(sign_ * (value - found->second));
    }
    const Json statistics = statistics_of(std::move(gaps));
    return {{"value", statistics["mean"]}, {"low", statistics["low"]}, {"high", statistics["high"]}};
  }

  std::string metric_;
  double sign_ = 1;
  std::map<std::string, std::map<std::size_t, double>> marks_;
  std::map<std::string, int> wins_;
  std::set<std::string> controls_;
};

/// Best first. A quadratic score is divided by that of an all-zero attribution, so that inputs weigh alike.
Json marks_in(const Json& entry) {
  Json marks = Json::object();
  for (const Json& ranking : entry.at("rankings")) {
    double unit = 1;
    for (const Json& metric : entry.at("metrics")) {
      if (metric.at("name") == ranking.at("metric") && metric.at("gain") > 0 && metric.at("score_of_zero") > 0) {
        unit = metric["score_of_zero"];
      }
    }
    Json values = Json::object();
    for (const Json& place : ranking.at("places")) {
      if (place.at("score").is_number())
        values[place.at("name").get<std::string>()] = place["score"].get<double>() / unit;
    }
    marks[ranking["metric"].get<std::string>()] = {{"higher_is_better", ranking.at("higher_is_better")},
                                                   {"values", values}};
  }
  return marks;
}

}  // namespace

Json row_of(const Json& entry) {
  Json row{{"name", entry.at("name")}, {"target", entry.at("target")}, {"label", entry.value("label", Json())},
           {"pairs", Json::array()},   {"controls", Json::array()},    {"marks", marks_in(entry)}};
  for (const Json& pair : entry.at("pairs")) {
    row["pairs"].push_back({{"first", pair.at("first")},
                            {"second", pair.at("second")},
                            {"verdict", pair.at("verdict")},
                            {"underdetermined", pair.at("underdetermined")},
                            {"index", estimate_in(pair, "estimate", "index")},
                            {"relative_index", estimate_in(pair, "relative_estimate", "relative_index")},
                            {"pattern_index", estimate_in(pair, "pattern_estimate", "pattern_index")}});
  }
  for (const Json& method : entry.at("methods")) {
    if (method.at("control") == true) row["controls"].push_back(method.at("name"));
  }
  return row;
}

Json summary_of(const Json& rows) {
  Json summary{{"pairs", Json::array()}, {"methods", Json::array()}};
  if (rows.empty()) return summary;
  for (std::size_t pair = 0; pair < rows[0].at("pairs").size(); ++pair)
    summary["pairs"].push_back(summary_of_pair(rows, pair));
  for (const auto& metric : rows[0].at("marks").items()) League(rows, metric.key()).add_to(summary["methods"]);
  return summary;
}

}  // namespace incompat::detail

#include "incompat/render/render.hpp"
#include "study/store.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

constexpr std::size_t kWidth = 100;
constexpr std::size_t kMostListed = 10;

std::string word(const Json& text) { return printable(text.get<std::string>()); }

std::string number(const Json& value) { return value.is_number() ? fmt::format("{:.4g}", value.get<double>()) : "-"; }

std::size_t length_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

std::string wrapped(const std::string& text, std::size_t indent) {
  std::string result;
  std::size_t column = 0;
  for (const std::string& piece : split(printable(text), ' ')) {
    if (column > 0 && column + 1 + length_of(piece) > kWidth) {
      result += '\n';
      column = 0;
    }
    const std::size_t gap = column == 0 ? indent : 1;
    result.append(gap, ' ').append(piece);
    column += gap + length_of(piece);
  }
  return result + '\n';
}

using Cells = std::vector<std::vector<std::string>>;

/// The first `left` columns are set to the left, and the others to the right.
std::string table(const Cells& rows, std::size_t left = 1) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], length_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - length_of(row[i]), ' ');
      text += "  " + (i < left ? row[i] + padding : padding + row[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string heading_of(const Json& entry) {
  std::string text = word(entry["name"]);
  if (entry["target"].is_null())
    return fmt::format("{} forms on {}\n", entry["metrics"].size(), word(entry["setting"]));
  text += fmt::format(": {} {}", entry["output"] == "detection" ? "detection" : "class", entry["target"].get<Index>());
  if (!entry["label"].is_null()) text += fmt::format(" ({})", word(entry["label"]));
  if (!entry["probability"].is_null()) text += fmt::format(", probability {:.2f}", entry["probability"].get<double>());
  const auto inert = entry["inert_features"].get<Index>();
  return fmt::format("{}\n{}{}; {} forward passes\n", text, word(entry["setting"]),
                     inert > 0 ? fmt::format("; {} features equal the baseline", inert) : "",
                     entry["forward_passes"].get<Index>());
}

std::string findings_of(const Json& entry) {
  if (entry["pairs"].empty()) return "";
  std::string text = "\nCan one attribution satisfy both metrics?\n";
  for (const Json& pair : entry["pairs"]) {
    const Json& index = pair["estimate"].is_null() ? pair["index"] : pair["estimate"]["value"];
    text += fmt::format("\n  {} against {}: {} (index {})\n", word(pair["first"]), word(pair["second"]),
                        word(pair["verdict"]), number(index));
    text += wrapped(pair["finding"], 4);
  }
  if (entry["metrics"].size() > 2)
    text += fmt::format("\n  All together: index {}, uncorrected\n", number(entry["set_index"]));
  return text;
}

std::string sweep_of(const Json& entry) {
  if (!entry.contains("sweep") || entry["sweep"].empty()) return "";
  Cells rows{{"", ""}};
  for (const Json& pair : entry["pairs"]) rows.push_back({word(pair["first"]), word(pair["second"])});
  for (const Json& step : entry["sweep"]) {
    rows[0].push_back(fmt::format("{}={}", word(step["setting"]), word(step["value"])));
    for (std::size_t i = 0; i < step["pairs"].size(); ++i) {
      const Json& pair = step["pairs"][i];
      const Json& value =
          pair["pattern_estimate"].is_null() ? pair["pattern_index"] : pair["pattern_estimate"]["value"];
      rows[i + 1].push_back(pair["verdict"] == "too few draws" ? "too few" : number(value));
    }
  }
  return "\nPattern index at other settings\n" + table(rows, 2);
}

std::string scores_of(const Json& entry) {
  Cells rows{{"attribution", "metric", "score", "at its best multiple", ""}};
  for (const Json& method : entry["methods"]) {
    for (const auto& [name, value] : method["scores"].items()) {
      rows.push_back({word(method["name"]), printable(name), number(value),
                      number(method["best_scores"].value(name, Json())), method["undefined"].value(name, "")});
    }
  }
  return "\n" + table(rows, 2);
}

std::string methods_of(const Json& entry) {
  if (entry["methods"].empty()) return "";
  if (entry["takeaways"].empty()) return scores_of(entry);
  Cells rows{{""}};
  for (const Json& method : entry["methods"]) rows.push_back({word(method["name"])});
  for (const Json& ranking : entry["rankings"]) {
    const std::string metric = ranking["metric"];
    rows[0].push_back(printable(metric) + (ranking["higher_is_better"] == true ? " ↑" : " ↓"));
    for (std::size_t m = 0; m < entry["methods"].size(); ++m) {
      const Json& method = entry["methods"][m];
      std::string cell = "- ";
      for (const Json& place : ranking["places"]) {
        if (place["name"] == method["name"])
          cell = number(place["score"]) + (place["no_better_than_control"] == true ? "*" : " ");
      }
      rows[m + 1].push_back(cell);
    }
  }
  std::string text = "\nMethods, each at its best multiple (* is no better than a control)\n" + table(rows);
  if (!entry["winner"].is_null()) {
    text += fmt::format("  With your weights, {} is best{}.\n", word(entry["winner"]["name"]),
                        entry["winner"]["clear"] == true ? "" : ", but within the error of the next");
  }
  return text;
}

std::string mean_with_interval(const Json& statistics) {
  return fmt::format("{} ({} to {})", number(statistics["mean"]), number(statistics["low"]),
                     number(statistics["high"]));
}

std::string data_set_text(const ReportState& state) {
  std::string text = fmt::format("{} inputs\n", state.inputs.size());
  Cells pairs{{"", "", "mean relative index (95%)", "median", "conflicts"}};
  for (const Json& pair : state.summary["pairs"]) {
    pairs.push_back({word(pair["first"]), word(pair["second"]), mean_with_interval(pair), number(pair["median"]),
                     std::to_string(pair["verdicts"].value("conflict", 0))});
  }
  if (pairs.size() > 1) text += "\nCan one attribution satisfy both metrics?\n" + table(pairs, 2);
  Cells methods{{"", "", "mean (95%)", "wins"}};
  for (const Json& place : state.summary["methods"]) {
    methods.push_back({place["rank"] == 1 ? word(place["metric"]) : "",
                       word(place["name"]) + (place["no_better_than_control"] == true ? " *" : ""),
                       mean_with_interval(place), number(place["wins"])});
  }
  if (methods.size() == 1) return text;
  return text + "\nMethods, best first. A form's score is at the best multiple, as a share of an all-zero map's.\n" +
         table(methods, 2) + "  * is no better than a control\n";
}

}  // namespace

std::string summary_text(const Report& report) {
  const ReportState& state = report.state();
  std::string text = "No input was studied.\n";
  if (!state.inputs.empty()) {
    const Json first = state.entry(0);
    text = state.inputs.size() == 1 ? heading_of(first) + findings_of(first) + sweep_of(first) + methods_of(first)
                                    : data_set_text(state);
    if (!first["notices"].empty()) text += state.inputs.size() == 1 ? "\nNotices\n" : "\nNotices on the first input\n";
    for (const Json& notice : first["notices"]) text += wrapped(notice, 2);
  }
  if (!state.failures.empty()) text += fmt::format("\n{} failed\n", state.failures.size());
  for (std::size_t i = 0; i < std::min(kMostListed, state.failures.size()); ++i) {
    const std::string name = state.failures[i]["name"];
    const std::string error = state.failures[i]["error"];
    text += wrapped(error.find(name) == std::string::npos ? fmt::format("{}: {}", name, error) : error, 2);
  }
  return text;
}

}  // namespace incompat

#include "archive/report_json.hpp"

#include "archive/layout.hpp"

namespace incompat::detail {
namespace {

Json statistics_json(const Statistics& statistics) {
  Json json{{"mean", json_of(statistics.mean)},
            {"median", json_of(statistics.median)},
            {"low", json_of(statistics.low)},
            {"high", json_of(statistics.high)},
            {"n", statistics.count}};
  if (!statistics.quartiles.empty()) json["quartiles"] = statistics.quartiles;
  return json;
}

Json class_json(const ClassSummary& one) {
  Json json{{"target", json_of(one.target)}, {"label", text_or_null(one.label)}};
  json.update(statistics_json(one.relative_index));
  return json;
}

Json pair_json(const PairSummary& pair) {
  std::map<std::string, Index> verdicts;
  for (const auto& [verdict, count] : pair.verdicts) verdicts[to_string(verdict)] = count;
  Json json{{"first", pair.first}, {"second", pair.second}, {"statistic", "relative_index"}};
  json.update(statistics_json(pair.relative_index));
  json.update({{"index", statistics_json(pair.index)},
               {"relative_index", statistics_json(pair.relative_index)},
               {"pattern_index", statistics_json(pair.pattern_index)},
               {"verdicts", verdicts},
               {"by_class", list_of(pair.by_class, class_json)},
               {"most_conflict", pair.most_conflict},
               {"least_conflict", pair.least_conflict}});
  return json;
}

Json method_json(const MethodSummary& method) {
  const Statistics& gap = method.behind_leader;
  Json json{{"name", method.name}, {"metric", method.metric}, {"higher_is_better", method.higher_is_better}};
  json.update(statistics_json(method.score));
  json.update(
      {{"rank", method.rank},
       {"wins", method.wins},
       {"behind_leader", {{"value", json_of(gap.mean)}, {"low", json_of(gap.low)}, {"high", json_of(gap.high)}}},
       {"no_better_than_control", json_of(method.no_better_than_control)}});
  return json;
}

Json summary_json(const Summary& summary) {
  return {{"pairs", list_of(summary.pairs, pair_json)}, {"methods", list_of(summary.methods, method_json)}};
}

Json failures_json(const ReportState& state) {
  return list_of(state.failures, [](const Failure& one) { return Json{{"name", one.name}, {"error", one.error}}; });
}

Json row_json(const InputRow& row) {
  const auto relative = [](const PairRow& pair) { return json_of(pair.relative_index.value); };
  return {{"name", row.name},
          {"target", json_of(row.target)},
          {"label", text_or_null(row.label)},
          {"relative", list_of(row.pairs, relative)}};
}

}  // namespace

void write_json(const ReportState& state, const std::function<void(std::string_view)>& take) {
  take(fmt::format("{{\"format\": {},\n\"settings\": {},\n\"inputs\": [", layout::kReportFormat,
                   text_of(state.manifest.identity.settings)));
  for (std::size_t i = 0; i < state.inputs.size(); ++i) {
    take(fmt::format("{}\n{}", i == 0 ? "" : ",", text_of(state.inputs[i].record().entry)));
  }
  take(fmt::format("],\n\"failures\": {},\n\"notices\": {},\n\"summary\": {}}}\n", text_of(failures_json(state)),
                   text_of(json_of(state.manifest.notices)), text_of(summary_json(state.summary))));
}

std::string page_data(const ReportState& state, const std::vector<std::size_t>& detailed, std::size_t most_bytes) {
  Json details = Json::array();
  std::size_t bytes = 0;
  for (const std::size_t i : detailed) {
    if (bytes > most_bytes) break;
    const Member& member = state.inputs[i];
    Record record = member.record();
    const std::string view = member.file(record, view_path_in(record.entry));
    bytes += view.size();
    try {
      details.push_back(entry_for_page(std::move(record.entry), view));
    } catch (const Json::exception&) {
      refuse("the pictures of {} in {} are damaged. Remove {}, and run the folder's command again.", member.name,
             member.store->name(), layout::view_of(member.name));
    }
  }
  return text_of(Json{{"settings", state.manifest.identity.settings},
                      {"summary", summary_json(state.summary)},
                      {"failures", failures_json(state)},
                      {"notices", json_of(state.manifest.notices)},
                      {"table", list_of(state.rows, row_json)},
                      {"details", std::move(details)}});
}

void write_pages(const ReportState& state, std::string_view html, const Store& folder) {
  Draft json(folder.place_of(layout::kReport));
  write_json(state, [&](std::string_view piece) { json.append(piece); });
  json.commit();
  write_file(folder.place_of(layout::kPage), html);
}

std::filesystem::path page_path_in(const std::filesystem::path& folder) { return folder / layout::kPage; }

}  // namespace incompat::detail

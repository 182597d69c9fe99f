#include "io/npy.hpp"
#include "study/store.hpp"
#include "study/summary.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {

Report collect(Json run, const std::vector<Member>& members, Json failures) {
  auto state = std::make_shared<ReportState>();
  state->run = std::move(run);
  state->failures = std::move(failures);
  Json rows = Json::array();
  for (const Member& member : members) {
    Json record = member.store->record(member.name);
    if (record.contains("entry")) {
      rows.push_back(row_of(record["entry"]));
      state->inputs.push_back(member);
    } else {
      state->failures.push_back(
          {{"name", member.name}, {"error", record.is_null() ? "it was not run" : record["error"]}});
    }
  }
  state->summary = summary_of(rows);
  state->table = Json::array();
  for (const Json& row : rows) {
    Json values = Json::array();
    for (const Json& pair : row["pairs"])
      values.push_back(pair["underdetermined"] == true ? Json() : pair["relative_index"]["value"]);
    state->table.push_back(
        {{"name", row["name"]}, {"target", row["target"]}, {"label", row["label"]}, {"relative", values}});
  }
  return Report(std::move(state));
}

void ReportState::write_json(const std::function<void(std::string_view)>& take) const {
  take(fmt::format("{{\"format\": {},\n\"settings\": {},\n\"inputs\": [", kReportFormat, text_of(run.at("settings"))));
  for (std::size_t i = 0; i < inputs.size(); ++i) take(fmt::format("{}\n{}", i == 0 ? "" : ",", text_of(entry(i))));
  take(fmt::format("],\n\"failures\": {},\n\"summary\": {}}}\n", text_of(failures), text_of(summary)));
}

}  // namespace detail

std::string Report::json() const {
  std::string text;
  state_->write_json([&](std::string_view piece) { text += piece; });
  return text;
}

Array Report::array(const std::string& path) const {
  const detail::Store* last = nullptr;
  for (const detail::Member& member : state_->inputs) {
    if (std::exchange(last, member.store.get()) == member.store.get()) continue;
    if (last->folder().empty() || std::filesystem::exists(last->folder() / path))
      return detail::decode_npy(last->get(path));
  }
  detail::refuse("the report has no file '{}'.", path);
}

Index Report::failures() const { return std::ssize(state_->failures); }

}  // namespace incompat

#include <set>

#include "incompat/render/render.hpp"
#include "io/file.hpp"
#include "study/store.hpp"
#include "support/require.hpp"

namespace incompat {
namespace embedded {

std::string_view page_html();
std::string_view page_css();
std::string_view page_js();

}  // namespace embedded

namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

constexpr std::size_t kMostDetailed = 12;
constexpr std::size_t kDetailBytes = 12 << 20;

/// The inputs that get their own pictures: each pair's extremes, and then the first.
std::vector<std::size_t> detailed_inputs(const ReportState& state) {
  std::set<std::string> extremes;
  for (const Json& pair : state.summary.at("pairs")) {
    for (const char* key : {"most_conflict", "least_conflict"}) {
      if (!pair.at(key).empty() && extremes.size() < kMostDetailed) extremes.insert(pair[key][0].get<std::string>());
    }
  }
  std::vector<std::size_t> chosen;
  std::size_t others = kMostDetailed - extremes.size();
  for (std::size_t i = 0; i < state.inputs.size(); ++i) {
    const bool is_extreme = extremes.contains(state.inputs[i].name);
    if (is_extreme || others > 0) chosen.push_back(i);
    if (!is_extreme && others > 0) --others;
  }
  return chosen;
}

Json data_for(const ReportState& state) {
  Json details = Json::array();
  std::size_t bytes = 0;
  for (const std::size_t i : detailed_inputs(state)) {
    if (bytes > kDetailBytes) break;
    Json entry = state.entry(i);
    const std::string view = state.inputs[i].store->get(entry.at("view"));
    bytes += view.size();
    entry["view"] = Json::parse(view);
    // The view has these at the size that is drawn.
    for (Json& metric : entry["metrics"]) metric.erase("optimum");
    for (Json& pair : entry["pairs"]) {
      pair.erase("feature_map");
      for (Json& band : pair["bands"]) band.erase("picture");
    }
    details.push_back(std::move(entry));
  }
  return {{"settings", state.run.at("settings")},
          {"summary", state.summary},
          {"failures", state.failures},
          {"table", state.table},
          {"details", std::move(details)}};
}

/// JSON in which no text can end the script element that holds it, or open a comment.
std::string for_script(const std::string& json) {
  std::string text;
  for (const char letter : json) {
    if (letter == '<' || letter == '>' || letter == '&') {
      text += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      text += letter;
    }
  }
  return text;
}

bool lives_in(const Store& store, const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::equivalent(store.folder(), folder, ignored);
}

}  // namespace

std::string page(const Report& report) {
  std::string html(embedded::page_html());
  // From the end backward, so that a marker is never looked for in what was put in.
  const std::string data = for_script(text_of(data_for(report.state())));
  for (const auto& [marker, content] :
       {std::pair<std::string_view, std::string_view>{"/*SCRIPT*/", embedded::page_js()},
        {"/*DATA*/", data},
        {"/*STYLE*/", embedded::page_css()}}) {
    html.replace(html.find(marker), marker.size(), content);
  }
  return html;
}

void write_report(const Report& report, const std::filesystem::path& folder, bool overwrite) {
  const ReportState& state = report.state();
  const FolderLock lock(folder);
  Store target(folder);
  if (std::ranges::any_of(state.inputs, [&](const Member& member) { return lives_in(*member.store, folder); })) {
    // A shard that takes in the others becomes the whole run.
    require(target.run().value("fingerprint", Json()) == Json::parse(text_of(state.run.at("fingerprint"))),
            "another run has replaced the one in {}. Run again.", folder.string());
  } else {
    adopt_folder(target, state.run, overwrite);
  }
  for (const Member& member : state.inputs) {
    if (!lives_in(*member.store, folder)) target.copy_record(member.name, *member.store);
  }
  for (const Json& failure : state.failures) {
    if (target.record(failure.at("name")).is_null()) target.put_failure(failure["name"], failure.at("error"));
  }
  target.put_run(state.run);
  Draft json(folder / "report.json");
  state.write_json([&](std::string_view piece) { json.append(piece); });
  json.commit();
  write_file(folder / "report.html", page(report));
}

}  // namespace incompat

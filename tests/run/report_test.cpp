#include <nlohmann/json.hpp>

#include "support.hpp"

namespace incompat::test {
namespace {

using Json = nlohmann::json;

Json json_in(const Report& result) { return Json::parse(result.json()); }

std::vector<InputSource> data_set(Index count) {
  std::vector<InputSource> inputs;
  for (Index i = 0; i < count; ++i) {
    inputs.push_back({"row-" + std::to_string(i), [i] { return input_of({8}, Random(70, i).normals(8)); }});
  }
  return inputs;
}

ReportOptions quick() { return {.methods = {{"gradient_input", "occlusion", "random"}}, .samples = 100}; }

}  // namespace

TEST_CASE("tables, series and volumes get a report and a page") {
  for (const Shape& shape : {Shape{7}, Shape{3, 50}, Shape{1, 4, 5, 6}}) {
    const Index size = std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{});
    const auto model = interacting_model(size);
    const Report result = report(*model, input_of(shape, Vector::Ones(size)), quick());
    const Json entry = json_in(result)["inputs"][0];
    CHECK(entry["features"] == size);
    CHECK(entry["pairs"].size() == 6);
    CHECK(result.array(entry["methods"][0]["file"]).values.size() == size);
    CHECK(summary_text(result).find("deletion_infidelity against insertion_infidelity") != std::string::npos);
    CHECK(page(result).find("/*DATA*/") == std::string::npos);
  }
}

TEST_CASE("at their best multiples phi and 100 phi tie, and -phi does not") {
  const auto model = interacting_model(8);
  Probe probe(*model, ones(8));
  const Vector phi = explain(probe, "occlusion").values;
  ReportOptions options{.methods = std::vector<std::string>{}};
  for (const double factor : {1.0, 100.0, -1.0})
    options.analysis.attributions.push_back({std::to_string(factor), Array::of(factor * phi)});
  const Json entry = json_in(report(*model, ones(8), options))["inputs"][0];
  const auto best = [&](int i) { return entry["methods"][i]["best_scores"]["deletion_infidelity"].get<double>(); };
  CHECK(best(1) == about(best(0)));
  CHECK(best(2) == about(entry["metrics"][0]["score_of_zero"]));
  CHECK(best(0) < best(2) / 2);
  CHECK(entry["methods"][0]["multiples"]["sparsity"].is_null());
}

TEST_CASE("regret splits into the index and the method's own part") {
  const auto model = interacting_model(8);
  const Json entry = json_in(report(*model, ones(8), quick()))["inputs"][0];
  const Json& pair = entry["pairs"][0];
  const double minima = entry["metrics"][0]["minimum"].get<double>() + entry["metrics"][1]["minimum"].get<double>();
  for (const Json& point : pair["points"]) {
    for (const Json& place : {point["given"], point["best"]}) {
      CHECK(place["regret"]["own"] >= 0);
      CHECK(place["regret"]["own"].get<double>() + pair["index"].get<double>() ==
            about(place["first"].get<double>() + place["second"].get<double>() - minima));
    }
  }
}

TEST_CASE("methods are not ranked on sensitivity, and a winner needs weights") {
  const auto model = linear_model(Vector::LinSpaced(8, -1, 2));
  ReportOptions options = quick();
  options.analysis.attributions = {{"zero", Array::of(Vector::Zero(8))}};
  const Json entry = json_in(report(*model, ones(8), options))["inputs"][0];
  CHECK(entry["winner"].is_null());
  for (const Json& ranking : entry["rankings"]) CHECK(ranking["metric"] != "sensitivity");
  CHECK(entry["rankings"][0]["places"][0]["no_better_than_control"] == false);
  CHECK(entry["rankings"][0]["places"][3]["name"] == "zero");
  CHECK(entry["rankings"][0]["places"][3]["no_better_than_control"] == true);
  options.methods = {"random", "occlusion"};
  options.analysis.weights = {{"deletion_infidelity", 1}};
  CHECK(json_in(report(*model, ones(8), options))["inputs"][0]["winner"]["name"] == "occlusion");
}

TEST_CASE("take-aways are scored on draws that they were not fitted to") {
  const auto model = interacting_model(8);
  ReportOptions options = quick();
  options.metrics = {"deletion_infidelity"};
  const Json entry = json_in(report(*model, input_of({8}, vector_of({1, 1, 0, 1, 1, 1, 1, 1})), options))["inputs"][0];
  const auto on = [](const Json& item, const char* key) { return item[key]["deletion_infidelity"].get<double>(); };
  CHECK(on(entry["takeaways"][0], "scores") > on(entry["takeaways"][0], "fitted_scores"));
  const Json& mixture = entry["takeaways"].back();
  REQUIRE(mixture["name"] == "mixture");
  for (const int member : {0, 1})
    CHECK(on(mixture, "fitted_scores") <= on(entry["methods"][member], "scores") * (1 + 1e-12));
}

TEST_CASE("a tolerance draws until the interval is that narrow, or the budget is spent") {
  const auto model = interacting_model(8);
  ReportOptions options = quick();
  options.metrics.resize(2);
  options.tolerance = 0.02;
  const Json estimate = json_in(report(*model, ones(8), options))["inputs"][0]["pairs"][0]["relative_estimate"];
  CHECK(estimate["high"].get<double>() - estimate["low"].get<double>() <= 0.02);
  options.tolerance = 1e-6;
  options.max_samples = 300;
  const Json entry = json_in(report(*model, ones(8), options))["inputs"][0];
  CHECK(entry["metrics"][0]["draws"] == 300);
  CHECK(entry["notices"].dump().find("budget") != std::string::npos);
}

TEST_CASE("a sweep gives what separate runs give") {
  const auto model = interacting_model(8);
  ReportOptions options = quick();
  options.sweep = "p=0.1,0.5";
  const Json swept = json_in(report(*model, ones(8), options))["inputs"][0]["sweep"][1]["pairs"][0];
  options.sweep = "";
  options.metrics = {"deletion_infidelity:p=0.5", "insertion_infidelity:p=0.5"};
  CHECK(swept["index"] == json_in(report(*model, ones(8), options))["inputs"][0]["pairs"][0]["index"]);
}

TEST_CASE("inputs give the same results together, alone, resumed and in shards") {
  const Scratch scratch;
  const auto model = interacting_model(8);
  const auto inputs = data_set(5);
  const Json whole = json_in(report(*model, inputs, quick()));
  CHECK(json_in(report(*model, {inputs[3]}, quick()))["inputs"][0] == whole["inputs"][3]);

  ReportOptions options = quick();
  options.folder = scratch.path / "run";
  options.on_progress = [](const Progress& progress) {
    if (progress.inputs_done == 2) throw std::runtime_error("stop");
  };
  CHECK_THROWS_WITH(static_cast<void>(report(*model, inputs, options)), "stop");
  options.on_progress = [](const Progress& progress) { CHECK(progress.inputs_done >= 2); };
  CHECK(json_in(report(*model, inputs, options)) == whole);
  options.samples += 1;
  CHECK_REFUSED(report(*model, inputs, options), "other settings (samples)");

  std::vector<std::filesystem::path> folders;
  for (Index shard = 0; shard < 3; ++shard) {
    options = quick();
    options.shard = {shard, 3};
    options.folder = folders.emplace_back(scratch.path / std::to_string(shard));
    write_report(report(*model, inputs, options), options.folder);
  }
  CHECK(json_in(merge({folders[2], folders[0], folders[1], folders[0]})) == whole);
  CHECK_REFUSED(merge({folders[0], folders[2]}), "1/3");
}

TEST_CASE("the summary is the mean over inputs with Student's interval, and a bad input is recorded") {
  const auto model = interacting_model(8);
  auto inputs = data_set(5);
  inputs.push_back({"bad", [] { return input_of({8}, Vector::Constant(8, NAN)); }});
  const Report result = report(*model, inputs, quick());
  const Json json = json_in(result);
  Vector values(5);
  for (Index i = 0; i < 5; ++i) values[i] = json["inputs"][i]["pairs"][0]["relative_estimate"]["value"];
  const double error = std::sqrt((values.array() - values.mean()).square().sum() / 20);
  CHECK(json["summary"]["pairs"][0]["high"].get<double>() == about(values.mean() + 2.776445 * error, 1e-6));
  CHECK(result.failures() == 1);
  CHECK(json["failures"][0]["name"] == "bad");
}

}  // namespace incompat::test

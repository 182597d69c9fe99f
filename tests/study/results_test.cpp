

#include "archive/collection.hpp"
#include "io/npy.hpp"
#include "render/sentences.hpp"
#include "run/request.hpp"
#include "support.hpp"

namespace incompat::test {
namespace {

ReportOptions everything() {
  return {.analysis = {.attributions = {{"flat", Array::of(Vector::Zero(8))}}, .weights = {{"deletion_infidelity", 1}}},
          .methods = {{"gradient_input", "hsic", "random"}},
          .scores = {"deletion_auc", "mu_fidelity"},
          .samples = 100,
          .sweep = "p=0.1,0.5",
          .mixture_sensitivity = 0.5};
}

}  // namespace

TEST_CASE("a result's fields hold what the algebra gives on the same forms") {
  const auto model = interacting_model(8);
  Probe probe(*model, ones(8));
  const SampledForm deletion = measure(probe, "deletion_infidelity", 100).form;
  const Finding expected = assess(deletion, measure(probe, "sparsity").form);
  const Vector phi = explain(probe, "gradient_input").values;

  const InputResult result = report(*model, ones(8), everything()).input("input");
  const PairResult& pair = result.pair("sparsity", "deletion_infidelity");
  CHECK(pair.index == expected.plain.index);
  CHECK(pair.relative_estimate.value().high == expected.relative_index.value().high);
  CHECK(pair.verdict == expected.verdict);
  CHECK(pair.feature_map == expected.feature_map);
  CHECK(result.metric("deletion_infidelity").optimum == deletion.form().optimum());
  CHECK(result.method("gradient_input").values == phi);
  CHECK(result.method("gradient_input").score("deletion_infidelity").value == deletion.form()(phi));
  CHECK(result.method("gradient_input").score("deletion_auc").value == score(probe, "deletion_auc", phi).value);
  CHECK(result.subject.value().value == probe.value());
  CHECK(result.ranking("mu_fidelity").higher_is_better);
  CHECK_REFUSED(result.ranking("sensitivity"), "Use one of: deletion_infidelity");
}

TEST_CASE("a result that is stored and read again is written the same, key for key") {
  for (const Index features : {8, 5000}) {  // the second keeps its arrays in files
    const auto model = interacting_model(features);
    const ReportOptions options =
        features == 8 ? everything() : ReportOptions{.methods = {{"gradient_input"}}, .samples = 40};
    Probe probe(*model, ones(features));
    detail::Tracker tracker;
    detail::KeptWork kept;
    const std::vector<Array> maps(options.analysis.attributions.size(), Array::of(Vector::Zero(8)));
    detail::Study study = detail::study_input({.input = {}, .maps = maps}, probe,
                                              detail::parse_request(detail::settled(options, {}), {}), kept, tracker);
    probe.notice("something", Severity::kWarning);
    study.measured.take_notices(probe);
    detail::add_words(study, &probe, as_flag);
    const detail::View view = detail::view_of(study, &probe);
    const detail::Entry written = detail::entry_of(study, view, false);

    study.result = detail::result_in(detail::Json::parse(written.json.dump()), [&](const std::string& path) {
      return detail::decode_npy(written.files.at(path)).values;
    });
    const detail::Entry again = detail::entry_of(study, view, false);
    CHECK(again.json.dump() == written.json.dump());
    CHECK(again.files == written.files);
    CHECK(study.result.notices.back() == Notice{Severity::kWarning, "something"});
  }
}

TEST_CASE("the summary's fields are the statistics of the inputs' fields") {
  const auto model = interacting_model(8);
  std::vector<InputSource> inputs;
  for (Index i = 0; i < 3; ++i)
    inputs.push_back({std::to_string(i), [i] { return input_of({8}, Random(5, i).normals(8)); }});
  const Report found = report(*model, inputs, {.methods = {{"occlusion"}}, .scores = {"entropy"}, .samples = 100});
  REQUIRE(found.size() == 3);
  Vector indices(3);
  Vector entropies(3);
  for (Index i = 0; i < 3; ++i) {
    indices[i] = found.input(i).pairs[0].estimate.value().value;
    entropies[i] = found.input(i).ranking("entropy").places[0].score;
  }
  CHECK(found.summary().pairs[0].index.mean.value() == about(indices.mean()));
  CHECK(found.summary().methods.back().score.mean.value() == about(entropies.mean()));
  CHECK(found.summary().methods.back().wins == 3);
  CHECK_REFUSED(found.input(3), "has 3");
}

}  // namespace incompat::test

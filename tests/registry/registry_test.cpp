#include "support.hpp"

namespace incompat::test {
namespace {

Metric ridge(const std::string& name) {
  return {.about = {.name = name, .options = {number_option("weight", 1.0, "", 0, 10)}},
          .run = [](Probe& probe, Options& options) -> SampledForm {
            const Index d = probe.features().count();
            return structured_form({.diagonal = Vector::Constant(d, options.number("weight"))}, Vector::Zero(d), 0);
          }};
}

Method counting(const std::string& name, bool is_control) {
  return {.about = {.name = name, .options = {count_option("from", 1, "")}},
          .is_control = is_control,
          .run = [](Probe& probe, Options& options) {
            const auto from = static_cast<double>(options.count("from"));
            const Index d = probe.features().count();
            return Attribution{Vector::LinSpaced(d, from, from + static_cast<double>(d - 1))};
          }};
}

}  // namespace

TEST_CASE("a user's score of the ranking gets its floor and its best from its terms") {
  ReportOptions options{.metrics = {"none"}, .methods = {{"occlusion"}}, .scores = {"top_two"}};
  options.registry.add(ScoreKind{.about = {"top_two"}, .terms = [](const Probe& probe, Options&) {
                                   return RankingTerms{Vector::Unit(probe.features().count() + 1, 2)};
                                 }});
  const auto model = linear_model(vector_of({1, 5, 2, 4}));
  const Ceiling found = report(*model, ones(4), options).input(0).ceilings.at(0);
  CHECK(found.best == about(5 + 4));
  CHECK(found.floor == about(2 * 3));
}

TEST_CASE("a user's entry has its options parsed and checked like a built-in one") {
  Registry registry;
  registry.add(ridge("ridge"));
  const auto model = linear_model(Vector::Ones(3));
  Probe probe(*model, ones(3));
  const Measured measured = measure(probe, registry.metric("ridge:weight=2.5"));
  CHECK(measured.form.form()(Vector::Ones(3)) == about(7.5));
  CHECK(measured.settings == Settings{{"weight", "2.5"}});
  CHECK_REFUSED(registry.metric("ridge:weight=11"), "from 0 to 10");
  CHECK_REFUSED(registry.metric("ridge:wait=1"), "one of: weight");
  CHECK_REFUSED(registry.metric("ridg"), "user, ridge");
  CHECK_REFUSED(Registry().metric("ridge"), "not a metric");  // a registry is a value
  CHECK_REFUSED(registry.add(Metric{.about = {"idle"}}), "nothing to run");
}

TEST_CASE("a user's method with options can be a reference") {
  Registry registry;
  registry.add(counting("count", false));
  const auto model = linear_model(Vector::Ones(3));
  Probe probe(*model, ones(3));
  const Vector optimum = measure(probe, registry.metric("alignment:reference=count+from=4")).form.form().optimum();
  CHECK(distance(optimum, vector_of({4, 5, 6})) < 1e-15);
  CHECK_REFUSED(registry.metric("alignment:reference=count+to=4"), "no option 'to'");
}

TEST_CASE("traits decide, and names do not") {
  ReportOptions options{.metrics = {"sensitivity", "quiet"}, .methods = {{"random", "plain"}}};
  Metric quiet = ridge("quiet");
  quiet.ranks_methods = false;
  options.registry.add(ridge("sensitivity")).add(quiet).add(counting("random", false)).add(counting("plain", true));
  const InputResult result = report(*linear_model(Vector::Ones(3)), ones(3), options).input(0);
  CHECK_FALSE(result.method("random").control);
  CHECK(result.method("plain").control);
  REQUIRE(result.rankings.size() == 1);
  CHECK(result.rankings[0].metric == "sensitivity");
}

TEST_CASE("a user's metric is swept and given more draws through its traits and options") {
  Metric mine = *Registry().metric("deletion_infidelity").entry;
  mine.about.name = "mine";
  ReportOptions options{
      .metrics = {"mine", "completeness"}, .methods = std::vector<std::string>{}, .samples = 50, .sweep = "p=0.7"};
  options.tolerance = 1e-9;
  options.max_samples = 120;
  options.registry.add(mine);
  const InputResult result = report(*interacting_model(4), ones(4), options).input(0);
  CHECK(result.metric("mine").draws == 120);
  CHECK(result.sweep.at(0).pairs.at(0).holds_for.find("mine (p=0.7") != std::string::npos);
}

TEST_CASE("a plain function becomes a method, in a report and on a probe") {
  const auto model = linear_model(Vector::LinSpaced(3, 1, 3));
  ReportOptions options{.metrics = {"completeness"}, .methods = {{"doubled"}}};
  options.registry.add(method_of("doubled", [](const Input& input, Index) { return Array::of(2 * input.values); }));
  options.registry.add(method_of("output", [](Model& given, const Input& input, Index) {
    return Array::of(Vector::Constant(3, given.forward(input.shape, input.values.transpose()).values(0, 0)));
  }));
  CHECK(report(*model, ones(3), options).input(0).methods.at(0).name == "doubled");

  Probe probe(*model, ones(3));
  CHECK(explain(probe, options.registry.method("doubled")).values == Vector::Constant(3, 2));
  CHECK(explain(probe, options.registry.method("output")).values == Vector::Constant(3, 6));
  CHECK_REFUSED(explain(probe, "doubled"), "is not a method");
}

TEST_CASE("every built-in entry's defaults are values that it takes") {
  const Registry registry;
  const auto check = [](const auto& entries) {
    for (const auto& entry : entries) {
      Options options = Options::defaults(entry->about.name, entry->about.options);
      for (const Option& option : entry->about.options) CHECK_NOTHROW(options.set(option.name, option.fallback));
      CHECK(entry->about.built_in);
    }
  };
  check(registry.methods());
  check(registry.metrics());
  check(registry.scores());
}

}  // namespace incompat::test

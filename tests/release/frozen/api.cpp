// A program as a user of release 0.1.0 could have written it. It writes in the current folder, and prints each check
// that fails.
//
// The model is f(x) = x0 x1 + 2 x2 at x = (1, 2, 3). So f = 8, the gradient is (2, 1, 2), removing one feature lowers
// f by (2, 2, 6), and the Shapley values are (1, 1, 6).
#include <incompat/analysis/finding.hpp>
#include <incompat/analysis/incompatibility.hpp>
#include <incompat/attribution/explain.hpp>
#include <incompat/attribution/hsic.hpp>
#include <incompat/error.hpp>
#include <incompat/forms/bit_rows.hpp>
#include <incompat/forms/quadratic_form.hpp>
#include <incompat/forms/sampled_form.hpp>
#include <incompat/forms/structured_form.hpp>
#include <incompat/incompat.hpp>
#include <incompat/io/array.hpp>
#include <incompat/metrics/metrics.hpp>
#include <incompat/model/features.hpp>
#include <incompat/model/input.hpp>
#include <incompat/model/model.hpp>
#include <incompat/model/probe.hpp>
#include <incompat/render/render.hpp>
#include <incompat/runtimes/onnx.hpp>
#include <incompat/runtimes/options.hpp>
#include <incompat/runtimes/torch.hpp>
#include <incompat/study/report.hpp>
#include <incompat/types.hpp>
#include <iostream>

using namespace incompat;

namespace {

int failed = 0;

#define CHECK(...)                                                    \
  if (!(__VA_ARGS__)) {                                               \
    ++failed;                                                         \
    std::cerr << "line " << __LINE__ << ": " << #__VA_ARGS__ << '\n'; \
  }

Vector vec(std::vector<double> values) { return Eigen::Map<Vector>(values.data(), std::ssize(values)); }
bool near(double found, double expected) { return std::abs(found - expected) < 1e-8; }
bool near(const Vector& found, const Vector& expected) {
  return found.size() == expected.size() && (found - expected).norm() < 1e-8;
}
bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "";
}

Vector f(const Vector& x) { return vec({x[0] * x[1] + 2 * x[2]}); }
Vector slope(const Vector& x, Index) { return vec({x[1], x[0], 2}); }
Input point() { return {"point", {3}, vec({1, 2, 3}), Layout::kPlain, {"a", "b", "c"}, {}, std::nullopt, false, {}}; }

/// |phi - centre|^2.
QuadraticForm distance_to(const Vector& centre) {
  return QuadraticForm::from_matrices(Matrix::Identity(3, 3), centre, centre.squaredNorm());
}

/// The same model as a class that overrides everything it can.
class Own : public Model {
 public:
  Own() : Model({"own", {3}, std::nullopt, {"f"}, OutputKind::kLogits, true, false, "cpu", "fp64", "first"}) {
    mutable_info().fingerprint = "second";
  }
  Outputs forward(const Shape&, const Rows& inputs) override {
    Rows values(inputs.rows(), 1);
    for (Index i = 0; i < inputs.rows(); ++i) values(i, 0) = f(inputs.row(i).transpose())[0];
    return {values, {}};
  }
  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    const Rows factors = weights(forward(shape, inputs).values);
    Rows result(inputs.rows(), 3);
    for (Index i = 0; i < inputs.rows(); ++i) result.row(i) = factors(i, 0) * slope(inputs.row(i).transpose(), 0);
    return result;
  }
  LayerGradient layer_gradient(const Shape&, const Rows& input, const OutputWeights&,
                               const std::string& layer) override {
    return {layer, 1, 3, input, input};
  }
  void forward_masked(const Scene& scene, const BitRows& kept, const OutputSink& sink) override {
    masks += kept.rows();
    CHECK(scene.shape->size() == 1 && scene.input->size() == scene.baseline->size() && scene.owner->size() == 3);
    Model::forward_masked({scene.shape, scene.input, scene.baseline, scene.owner, scene.batch}, kept, sink);
  }
  void forward_blended(const Scene& scene, const Rows& kept, const OutputSink& sink) override {
    Model::forward_blended(scene, kept, sink);
  }
  Index masks = 0;
};

void errors() {
  static_assert(std::is_base_of_v<std::runtime_error, InvalidInput>);
  CHECK(refusal([] { throw InvalidInput("mine"); }) == "mine");
  CHECK(refusal([] { throw InvalidInput(std::string("mine. Mend it.")); }) == "mine. Mend it.");
  CHECK(has(refusal([] { (void)read_npy("absent.npy"); }), "absent.npy"));
  CHECK(!version().empty() && kFloat64 < kFloat32);
}

void forms() {
  const QuadraticForm ones = distance_to(vec({1, 1, 1})), zero = distance_to(vec({0, 0, 0}));
  CHECK(ones.dimension() == 3 && ones.rank() == 3 && ones.A().isIdentity() && near(ones.b(), ones.optimum()));
  CHECK(near(ones.c(), 3) && near(ones.gain(), 3) && near(ones.minimum(), 0) && near(ones.regret(zero.optimum()), 3));
  CHECK(near((ones + 3 * zero).optimum(), vec({0.25, 0.25, 0.25})) && near(ones(vec({1, 1, 3})), 4));
  const std::vector<QuadraticForm> both{ones, zero};
  CHECK(near(weighted_sum(both, vec({1, 1})).minimum(), 1.5) && near(set_index(both), 1.5));
  CHECK(near(best_convex_weights(ones.restricted(Matrix::Identity(3, 3))), vec({1, 1, 1}) / 3));
  CHECK(near(QuadraticForm::from_rows(Matrix::Ones(2, 1), vec({0, 4}), vec({3, 1}), kFloat32).optimum(), vec({1})));
  FormBuilder builder(1);
  builder.add(vec({1}), 0, 3);
  builder.add(Matrix(Matrix::Ones(1, 1)), vec({4}));
  CHECK(near(builder.build().optimum(), vec({1})));
  const StructuredMatrix matrix{.diagonal = vec({1, 2, 4}),
                                .columns = {},
                                .weights = {},
                                .sparse = {},
                                .product = {},
                                .product_diagonal = {},
                                .rank = 3};
  CHECK(near(structured_form(matrix, vec({1, 2, 4}), 7).optimum(), vec({1, 1, 1})));

  const Incompatibility pair = incompatibility(ones, zero, {Solver::kDense});
  CHECK(near(pair.index, 1.5) && near(pair.feature_map.sum(), 1.5) && near(pair.remainder, 0) && pair.converged);
  CHECK(pair.modes.size() == 3 && near(pair.modes[0].mu, 0.5) && near(pair.modes[0].lambda, 1));
  CHECK(near(pair.mode_vector(0).dot(ones.b()), pair.modes[0].beta1) && near(pair.bands()[0].contribution, 1.5));
  CHECK(near(pair.best_attribution(0.5), vec({0.5, 0.5, 0.5})) && near(pair.best_scores(0.5)[0], 0.75));
  const Finding finding = assess(ones, zero, {0.02, Solver::kAutomatic});
  CHECK(finding.verdict == Verdict::kConflict && to_string(finding.verdict) == "conflict" && !finding.index);
  CHECK(near(finding.plain.index, 1.5) && !finding.frontier.empty() && !finding.underdetermined);

  BitRows masks(60, 3);
  for (Index i = 0; i < 60; ++i) masks.set(i, i % 3);
  CHECK(masks(1, 1) && masks.flipped()(1, 0) && masks.words(1)[0] == 2 && near(masks.gram()(0, 0), 20));
  const Vector targets = masks.times(vec({1, 2, 3}));
  const SampledForm drawn = SampledForm::from_draws({masks.dense(), targets, {}, 1, {}, kFloat64});
  CHECK(drawn.draws() == 60 && drawn.has_sampled_matrix() && !drawn.underdetermined());
  const auto [value, low, high] = estimate_minimum(drawn).value();
  CHECK(near(value, 0) && low <= high);
  write_form("form.npz", SampledForm::from_masks(masks, targets));
  CHECK(near(read_form("form.npz").form().optimum(), vec({1, 2, 3})));
}

void dependence() {
  const Matrix inputs{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const Hsic hsic(inputs, inputs.col(0), {input_kernel_named("dirac"), 1, false, 1.0});
  const std::vector<Index> both{0, 1};
  CHECK(hsic.effects()[0] > 0 && near(hsic.effects()[1], 0) && near(hsic.interactions()(0, 1), hsic.term(both)));
  CHECK(near(hsic.total(both), hsic.effects()[0]) && hsic.warning().empty() && hsic.output_width() == 1);
}

void inputs() {
  Own model;
  const Array table = Array::of_matrix(Rows{{1, 2, 3}, {3, 2, 1}});
  write_npy("table.npy", table);
  const InputOptions options{Layout::kPlain, true, std::nullopt, {}, "point"};
  const std::vector<InputSource> found = find_inputs({"table.npy"}, model, options);
  CHECK(found.size() == 2 && found[1].name == "table-1" && near(found[1].load().values, vec({3, 2, 1})));
  CHECK(inputs_in(read_npy("table.npy"), "row", model, {.stack = true})[0].name == "row-0");
  write_npy("one.npy", {{3}, vec({1, 2, 3}), kFloat64});
  CHECK(read_input("one.npy", model).shape == Shape{3} && Array::of_number(2).values[0] == 2);
  const Features halves(point(), Array::of(vec({0, 0, 1})));
  CHECK(halves.kind() == Features::Kind::kSegments && halves.count() == 2 && halves.shape() == Shape{2});
  CHECK(near(halves.sum(vec({1, 2, 3})), vec({3, 3})) && near(halves.mean(vec({1, 3, 3})), vec({2, 3})));
  CHECK(near(halves.to_entries(halves.sizes()), vec({2, 2, 1})) && halves.owner()[2] == 1);
  const Preprocessing steps{{8}, {4, 4}, "bicubic", {0.5}, {0.25}, true};
  CHECK(steps.resize[0] == 8 && steps.crop[0] == 4 && steps.mean[0] == 0.5 && steps.std[0] == 0.25);
}

void probing() {
  Own model;
  double work = 0;
  const Explainer twice = [](const Input& input, Index) { return Array::of(2 * input.values); };
  const ProbeOptions options{
      "entries", std::nullopt, "zero", std::nullopt, 0, "logit", {}, 7, 4, {{"twice", twice}}, [&](double passes) {
        work += passes;
      }};
  Probe probe(model, point(), options);
  CHECK(probe.model().fingerprint == "second" && probe.input().name == "point" && probe.baseline().isZero());
  const Target& target = probe.target();
  CHECK(target.index == 0 && target.predicted == 0 && target.label == "f" && target.output == "logit");
  CHECK(probe.options().seed == 7 && probe.options().baseline == "zero" && probe.options().features == "entries");
  CHECK(probe.batch() == 4 && probe.has_gradients() && probe.active(probe.features()).size() == 3);
  CHECK(probe.value() == 8 && probe.base_value() == 0 && near(probe.gradient(), vec({2, 1, 2})));

  BitRows kept(1, 3);
  kept.set(0, 2);
  CHECK(near(probe.values(kept, probe.features()), vec({6})) && model.masks > 0);
  const Index passes = probe.forward_passes();
  CHECK(near(probe.values(kept, Features(point(), "entries"), Reading::kOwn), vec({6})));
  CHECK(probe.forward_passes() == passes && probe.gradient_passes() == 1 && work > 0);
  CHECK(near(probe.values(Rows(Rows::Constant(1, 3, 0.5)), probe.features()), vec({3.5})));
  const Probe::Fill fill = [](Index i, Eigen::Ref<Eigen::RowVectorXd> row) { row.setConstant(i + 1.0); };
  CHECK(near(probe.values_at(2, fill), vec({3, 8})));
  Vector sum = Vector::Zero(3);
  probe.gradients_at(2, fill, [&](Index, const Vector& gradient) { sum += gradient; });
  CHECK(near(sum, vec({3, 3, 4})));
  Probe moved = probe.moved_to(vec({1, 1, 1}));
  CHECK(moved.value() == 3 && moved.stream("a") == probe.stream("a") && probe.stream("a") != probe.stream("b"));
  probe.notice("Mine.");
  probe.notice(std::string("Mine."));
  const std::vector<std::string>& notices = probe.notices();
  CHECK(std::count(notices.begin(), notices.end(), "Mine.") == 1);
  LayerGradient (Probe::*layer)(const std::string&) = &Probe::layer_gradient;
  CHECK(layer != nullptr);

  const Attribution drops = explain(probe, "occlusion");
  CHECK(near(drops.values, vec({2, 2, 6})) && near(pool(probe, drops.raw), drops.values));
  CHECK(explain(probe, "kernel_shap:samples=64").settings.at("samples") == "64");
  CHECK(near(explain(probe, "twice").values, vec({2, 4, 6})));
  CHECK(near(pool(probe, Array::of(vec({-1, 2, -3})), "abs"), vec({1, 2, 3})));
  CHECK(has(figure(probe, {drops.values, drops.raw, {}, {}, {}, {}}, "drops"), "<svg"));
  CHECK(near(measure(probe, "shapley:samples=all").form.form().optimum(), vec({1, 1, 6})));
  const Measured measured = measure(probe, "deletion_infidelity:p=0.5", 64);
  CHECK(measured.form.draws() == 64 && measured.settings.at("p") == "0.5");
  const Score area = score(probe, "deletion_auc:output=logit", vec({2, 1, 3}));
  CHECK(area.value && area.reason.empty() && !area.higher_is_better && !area.ceiling);
  CHECK(near(area.curve, vec({8, 2, 0, 0})) && near(area.fractions, vec({0, 1, 2, 3}) / 3));
  CHECK(score(probe, "max_sensitivity", vec({2, 4, 6}), "twice").value.value() < 0.02);
  CHECK(has(refusal([&] { (void)explain(probe, "absent"); }), "occlusion"));
}

void reports() {
  const auto model = function_model(f, slope, {.name = "f", .precision = "fp64", .fingerprint = "f"});
  const auto own = [](Probe& probe) -> SampledForm { return distance_to(probe.input().values); };
  Index stages = 0;
  ReportOptions options{
      .probe = {.features = "entries", .baseline = "zero", .output = "logit", .seed = 1, .batch = 8},
      .analysis = {.attributions = {{.name = "mine", .map = Array::of(vec({1, -1, 6})), .pool = "abs"}},
                   .negligible = 0.05,
                   .weights = {{"own", 1}},
                   .command = "by hand"},
      .metrics = {"deletion_infidelity", "own"},
      .methods = std::vector<std::string>{"gradient_input"},
      .scores = {"entropy"},
      .targets = {0},
      .own_metrics = {{"own", own}},
      .samples = 64,
      .tolerance = 1.0,
      .max_samples = 128,
      .sweep = "p=0.2,0.5",
      .mixture_sensitivity = 0,
      .compare = true,
      .save_forms = true,
      .folder = "run",
      .overwrite = false,
      .shard = {.index = 0, .count = 1},
      .worker = {0, 1},
      .wait_for_all = [] {},
      .recorded = {{"note", "kept"}},
      .on_progress = [&](const Progress& progress) { stages += progress.inputs == 1 && !progress.stage.empty(); }};
  const Report first = report(*model, point(), options);
  CHECK(first.failures() == 0 && stages > 0 && has(first.json(), "by hand") && has(first.json(), "kept"));
  CHECK(near(first.array("attributions/point/mine.npy").values, vec({1, 1, 6})));
  CHECK(near(first.array("takeaways/point/optimum-own.npy").values, vec({1, 2, 3})));
  CHECK(has(summary_text(first), "own") && has(page(first), "<html"));
  write_report(first, "run");
  CHECK(merge({"run"}).json() == first.json());
  options.probe.seed = 2;
  options.own_metrics["own"] = own;
  options.probe.explainers["twice"] = [](const Input& input, Index) { return Array::of(2 * input.values); };
  options.methods->push_back("twice");
  CHECK(has(refusal([&] { (void)report(*model, point(), options); }), "seed"));

  // Every member by position, on the first of two shards.
  const std::vector<InputSource> sources{
      {"good", point}, {"other", point}, {"bad", []() -> Input { throw InvalidInput("no"); }}};
  const AnalysisOptions analysis{{}, 0.02, {}, ""};
  const ReportOptions shard{{},
                            analysis,
                            {"completeness", "own"},
                            std::vector<std::string>{},
                            {},
                            {},
                            {{"own", own}},
                            32,
                            std::nullopt,
                            64,
                            "",
                            0,
                            true,
                            false,
                            "shard",
                            true,
                            {0, 2},
                            {0, 1},
                            {},
                            {},
                            {}};
  CHECK(report(*model, sources, shard).failures() == 1);
  CHECK(has(refusal([] { (void)merge({"shard"}); }), "1/2") && merge({"shard"}, {true}).failures() == 2);

  const std::vector<NamedForm> named{{"ones", distance_to(vec({1, 1, 1}))}, {"zero", distance_to(vec({0, 0, 0}))}};
  const Report analysed = analyze(named, {{{"mine", Array::of(vec({1, 0, 0})), {}, "sum"}}});
  CHECK(near(analysed.array("takeaways/forms/joint.npy").values, vec({0.5, 0.5, 0.5})));
  write_report(analysed, "run", true);
  CHECK(std::filesystem::exists("run/report.html") && has(merge({"run"}, {.partial = false}).json(), "ones"));
  const Progress progress{"input", "stage", 1, 2, 0.5, 3.0};
  CHECK(progress.input == "input" && progress.inputs_done == 1 && progress.fraction == 0.5 && progress.seconds_left);
}

void runtimes() {
  const RuntimeOptions options{"cpu", "fp32", false, 1};
  CHECK(options.device == "cpu" && options.precision == "fp32" && !options.detector && options.threads == 1);
#ifdef WITH_TORCH
  set_torch_threads(1);
  CHECK(cuda_devices() >= 0 && has(refusal([&] { (void)load_torchscript("absent.pt", options); }), "absent.pt"));
  CHECK(!refusal([] { (void)parse_torchscript("no model", "bytes", {.device = "cpu"}); }).empty());
#endif
#ifdef WITH_ONNX
  CHECK(has(refusal([&] { (void)load_onnx("absent.onnx", options); }), "absent.onnx"));
#endif
}

}  // namespace

int main() {
  for (const auto part : {errors, forms, dependence, inputs, probing, reports, runtimes}) part();
  return failed == 0 ? 0 : 1;
}

// Our side of the benchmarks. Each line on stdin is a job in JSON, and each line on stdout its seconds and its answer.
#include <ATen/record_function.h>
#include <malloc.h>

#include <chrono>
#include <incompat/incompat.hpp>
#include <incompat/runtimes/torch.hpp>
#include <iostream>

#include "io/json.hpp"

namespace {

using namespace incompat;  // NOLINT(google-build-using-namespace): this is its program
using incompat::detail::Json;
using incompat::detail::json_of;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

/// The time inside TorchScript's forward and autograd's backward functions, and nowhere else.
class ModelClock {
 public:
  static void install() {
    at::addThreadLocalCallback(
        at::RecordFunctionCallback(enter, leave)
            .scopes({at::RecordScope::TORCHSCRIPT_FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
  }
  static double& seconds() {
    static double total = 0;
    return total;
  }

 private:
  static int& depth() {
    static int open = 0;
    return open;
  }
  static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& /*call*/) {
    if (depth()++ == 0) seconds() -= now();
    return nullptr;
  }
  static void leave(const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) {
    if (--depth() == 0) seconds() += now();
  }
};

/// A job's files are read first. What it returns is timed.
using Work = std::function<Json()>;

Work pair_of_forms(const Json& job) {
  return [A = read_npy(job.at("A")), b = read_npy(job.at("b"))] {
    const auto form = [&](Index i) {
      const Index d = b.shape[1];
      return QuadraticForm::from_matrices(A.values.segment(i * d * d, d * d).reshaped(d, d), b.matrix().row(i), 0);
    };
    Json terms;
    for (const Mode& mode : incompatibility(form(0), form(1)).modes) terms.push_back(mode.contribution);
    return terms;
  };
}

Work gram_of_masks(const Json& job) {
  const Array masks = read_npy(job.at("masks"));
  BitRows bits(masks.shape[0], masks.shape[1]);
  for (Index i = 0; i < masks.values.size(); ++i) {
    if (masks.values[i] != 0) bits.set(i / bits.columns(), i % bits.columns());
  }
  return [bits] { return json_of(Vector(bits.gram().col(5))); };
}

Work hsic_arithmetic(const Json& job) {
  return [masks = read_npy(job.at("masks")), outputs = read_npy(job.at("outputs")),
          width = job.at("width").get<double>()] {
    const Hsic hsic(masks.matrix(), outputs.values, {.output_width = width});
    static_cast<void>(hsic.interactions());
    return json_of(hsic.effects());
  };
}

Work whole_report(const Json& job, Model& model) {
  return [&model, job] {
    ReportOptions options{.probe = {.features = job.value("features", "")}, .samples = job.value("samples", 1024)};
    options.scores = job.value("scores", std::vector<std::string>{});
    const Report result = report(model, find_inputs({job.at("input").get<std::string>()}, model), options);
    write_report(result, job.at("out"), true);
    return Json();
  };
}

Work on_one_input(const Json& job, Model& model) {
  const Array maps = job.contains("maps") ? read_npy(job["maps"]) : Array::of_matrix(Rows(0, 1));
  return [&model, job, maps, input = read_input(job.at("input"), model)] {
    Probe probe(model, input);
    if (job.contains("method")) return json_of(explain(probe, job["method"]).values);
    Json scores;
    for (const std::string metric : job.at("metrics")) {
      const SampledForm form = measure(probe, metric, job.at("samples")).form;
      for (Index i = 0; i < maps.shape[0]; ++i) scores.push_back(form.form()(maps.matrix().row(i)));
      if (job.contains("forms")) write_form(job["forms"].at(metric), form);
    }
    return scores;
  };
}

class Worker {
 public:
  Json run(const Json& job) {
    const Work work = prepare(job);
    ModelClock::seconds() = 0;
    const double start = now();
    const Json answer = work();
    return {{"seconds", now() - start}, {"in_model", ModelClock::seconds()}, {"answer", answer}};
  }

 private:
  Work prepare(const Json& job) {
    if (job.contains("A")) return pair_of_forms(job);
    if (job.contains("outputs")) return hsic_arithmetic(job);
    if (job.contains("masks")) return gram_of_masks(job);
    const RuntimeOptions options{.device = "cpu", .precision = job.value("precision", "fp32")};
    auto& model = models_[job.at("model").get<std::string>() + options.precision];
    if (!model) model = load_torchscript(job["model"], options);
    return job.contains("out") ? whole_report(job, *model) : on_one_input(job, *model);
  }

  std::map<std::string, std::unique_ptr<Model>> models_;
};

}  // namespace

int main() {
  // The tool's own allocator settings.
  mallopt(M_MMAP_THRESHOLD, 1 << 27);  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  mallopt(M_TRIM_THRESHOLD, 1 << 29);  // NOLINT(concurrency-mt-unsafe)
  try {
    ModelClock::install();
    Worker worker;
    for (std::string line; std::getline(std::cin, line);)
      std::cout << worker.run(Json::parse(line)) << '\n' << std::flush;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

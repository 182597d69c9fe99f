#include "commands.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <thread>

#include "cluster.hpp"
#include "incompat/render/render.hpp"
#include "incompat/runtimes/onnx.hpp"
#include "incompat/runtimes/torch.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/zip.hpp"
#include "metrics/metric.hpp"
#include "progress.hpp"
#include "study/store.hpp"
#include "support/text.hpp"

namespace incompat::embedded {

std::string_view demo_model();
std::string_view demo_digits();

}  // namespace incompat::embedded

namespace incompat::cli {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

/// Ranks on one machine share its cores, and take its GPUs in turn.
RuntimeOptions runtime_options(const Arguments& arguments) {
  RuntimeOptions options = arguments.runtime;
  options.detector = arguments.report.probe.output == "detection" || !arguments.box.empty();
  const Share place = cluster::place_on_machine();
  if (place.count > 1 && !options.threads) {
    options.threads = std::max(1, static_cast<int>(std::thread::hardware_concurrency() / place.count));
#ifdef _OPENMP
    options.threads = std::min(*options.threads, omp_get_max_threads());  // mpirun may have bound it to fewer
#endif
  }
  require(options.threads.value_or(1) >= 1 && options.threads.value_or(1) <= 1024,
          "--threads must lie from 1 to 1024.");
#ifdef _OPENMP
  if (options.threads) omp_set_num_threads(*options.threads);
#endif
#ifdef INCOMPAT_HAS_TORCH
  if (options.threads) set_torch_threads(*options.threads);
  if (place.count > 1 && cuda_devices() > 0 && (options.device == "auto" || options.device == "cuda")) {
    options.device = fmt::format("cuda:{}", place.index % cuda_devices());
  }
#endif
  return options;
}

/// The bundled model when no file is named.
std::unique_ptr<Model> load_model(const Arguments& arguments) {
  [[maybe_unused]] const RuntimeOptions options = runtime_options(arguments);
  const std::string& path = arguments.model;
  const bool bundled = arguments.command == "demo";
  // An ONNX file starts with its version: field 1, a number.
  if (!bundled && (read_part(path, 0, 1) == "\x08" || extension_of(path) == ".onnx")) {
#ifdef INCOMPAT_HAS_ONNX
    return load_onnx(path, options);
#else
    refuse("this incompat was built without ONNX Runtime. Install it and build again, or use a TorchScript model.");
#endif
  }
#ifdef INCOMPAT_HAS_TORCH
  return bundled ? parse_torchscript(embedded::demo_model(), "the bundled digit classifier", options)
                 : load_torchscript(path, options);
#else
  refuse("this incompat was built without LibTorch. Run `pip install torch`, and build again.");
#endif
}

std::vector<std::filesystem::path> paths_in(const Arguments& arguments) {
  return {arguments.paths.begin(), arguments.paths.end()};
}

Report run_with_progress(Model& model, const std::vector<InputSource>& inputs, ReportOptions options, bool quiet) {
  ProgressBar bar;
  if (!quiet) options.on_progress = [&](const Progress& progress) { bar.show(progress); };
  return report(model, inputs, options);
}

int finish(const Report& result, const Arguments& arguments, const std::filesystem::path& folder, bool overwrite) {
  if (!folder.empty()) write_report(result, folder, overwrite);
  if (arguments.json) {
    result.state().write_json([](std::string_view piece) { fmt::print("{}", piece); });
  } else {
    fmt::print("{}", summary_text(result));
    if (!folder.empty()) fmt::print("\nOpen {}\n", printable((folder / "report.html").string()));
  }
  if (result.failures() == 0) return 0;
  fmt::print(stderr, "incompat: finished, but {} failed; report.json lists them under \"failures\".\n",
             result.failures());
  return 3;
}

}  // namespace

int run_demo(const Arguments& arguments) {
  const Array digits = ZipReader(embedded::demo_digits()).array("pixels");
  require(arguments.digits >= 1 && arguments.digits <= digits.shape[0], "--digits must lie from 1 to {}.",
          digits.shape[0]);
  const auto model = load_model(arguments);
  std::vector<InputSource> inputs;
  for (Index i = 0; i < arguments.digits; ++i) {
    constexpr Index kFirstShown = 3;
    const Index item = (kFirstShown + i) % digits.shape[0];
    const Array digit = item_of(digits, item);
    inputs.push_back({fmt::format("digits-{}", item),
                      [digit] { return Input{.shape = digit.shape, .values = digit.values / 255}; }});
  }
  ReportOptions options = report_options(arguments);
  if (options.folder.empty()) options.folder = "incompat-demo";
  options.scores = {"deletion_auc", "insertion_auc", "mu_fidelity", "average_sensitivity"};
  options.save_forms = true;
  // An earlier demo may be replaced, and a run of the user's may not.
  const Json earlier = Store(options.folder).run();
  options.overwrite = !earlier.is_null() && earlier["settings"].value("model", "") == model->info().name;
  return finish(run_with_progress(*model, inputs, options, arguments.quiet), arguments, options.folder, false);
}

int run_report(const Arguments& arguments) {
  require(!arguments.out.empty(), "--out needs the name of a folder.");
  cluster::join();
  ReportOptions options = report_options(arguments);
  options.worker = cluster::place();
  options.wait_for_all = cluster::wait_for_all;
  const auto model = load_model(arguments);
  const auto inputs = find_inputs(paths_in(arguments), *model, input_options(arguments, model->info()));
  require(arguments.targets.empty() || !options.probe.target, "give --target or --targets, and not both.");
  if (!arguments.targets.empty()) options.targets = read_targets(arguments.targets, inputs);
  const bool leads = options.worker.index == 0;
  const Report result = run_with_progress(*model, inputs, options, arguments.quiet || !leads);
  return leads ? finish(result, arguments, options.folder, false) : 0;
}

int run_evaluate(const Arguments& arguments) {
  ReportOptions options = report_options(arguments);
  options.compare = false;
  if (!options.methods) options.methods.emplace();
  require(!arguments.attributions.empty() || !options.methods->empty(),
          "there is nothing to score. Pass --attribution or --methods.");
  options.metrics.clear();
  for (const std::string& name :
       items_in(arguments.metrics.empty() ? std::vector<std::string>{"deletion_auc,insertion_auc,mu_fidelity"}
                                          : arguments.metrics)) {
    const bool is_score = find_entry(scores(), name) != nullptr;
    require(is_score || find_entry(metrics(), name) != nullptr || !extension_of(name_in(name)).empty(),
            "'{}' is not a score or a metric. Use one of: {}, {}.", name_in(name), names_of(scores()),
            names_of(metrics()));
    (is_score ? options.scores : options.metrics).push_back(name);
  }
  const auto model = load_model(arguments);
  const auto inputs = find_inputs(paths_in(arguments), *model, input_options(arguments, model->info()));
  return finish(run_with_progress(*model, inputs, options, arguments.quiet), arguments, options.folder, false);
}

int run_explain(const Arguments& arguments) {
  require(arguments.paths.size() == 1 && arguments.methods.size() == 1,
          "explain takes one input and one method. Use `report` for more.");
  const std::filesystem::path out = arguments.out;
  require(out.has_filename() && !std::filesystem::is_directory(out),
          "--out must name a file, such as attribution.npy.");
  std::filesystem::path picture = arguments.picture;
  if (picture.empty()) picture = std::filesystem::path(out).replace_extension(".svg");
  require(picture != out && (picture == "none" || extension_of(picture) == ".svg"),
          "the array goes to FILE.npy, and the picture to FILE.svg.");
  std::error_code ignored;
  require(!std::filesystem::equivalent(out, arguments.paths[0], ignored),
          "--out names the input. Choose another file.");
  prepare_folder(out.has_parent_path() ? out.parent_path() : ".");

  const std::string& method = arguments.methods[0];
  const auto model = load_model(arguments);
  ProbeOptions options = report_options(arguments).probe;
  check_method(method, model->info(), options);
  std::optional<ProgressBar> bar(std::in_place);
  const auto start = std::chrono::steady_clock::now();
  double planned = 0;
  options.on_work = [&, done = 0.0](double work) mutable {
    if (arguments.quiet || planned == 0 || !bar) return;
    const double fraction = std::min(1.0, (done += work) / planned);
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    bar->show(
        {.stage = method, .inputs = 1, .fraction = fraction, .seconds_left = seconds * (1 - fraction) / fraction});
  };
  Probe probe(*model, read_input(arguments.paths[0], *model, input_options(arguments, model->info())), options);
  planned = work_of_method(probe, method);
  const Attribution attribution = explain(probe, method);
  bar.reset();

  write_npy(out, arguments.raw ? attribution.raw : Array::of(attribution.values));
  const Target& target = probe.target();
  const std::string title =
      fmt::format("{} for {} of {}", method,
                  target.label.empty() ? fmt::format("target {}", target.index) : target.label, probe.input().name);
  if (picture != "none") write_file(picture, figure(probe, attribution, title));
  for (const std::string& notice : probe.notices()) fmt::print(stderr, "incompat: {}\n", printable(notice));
  fmt::print("{}: {} forward passes\n", printable(title), probe.forward_passes());
  for (const auto& [name, value] : attribution.settings) {
    if (value != "off") fmt::print("  {} = {}\n", name, printable(value));
  }
  for (const auto& [name, value] : attribution.diagnostics) fmt::print("  {}: {:.4g}\n", name, value);
  fmt::print("Wrote {}{}\n", printable(out.string()), picture == "none" ? "" : " and " + printable(picture.string()));
  return 0;
}

int run_analyze(const Arguments& arguments) {
  std::map<std::string, int> uses;
  for (const auto& path : paths_in(arguments)) ++uses[path.stem().string()];
  std::vector<NamedForm> forms;
  std::map<std::string, int> seen;
  for (const auto& path : paths_in(arguments)) {
    std::string name =
        as_utf8(uses[path.stem().string()] > 1 ? (path.parent_path() / path.stem()).string() : path.stem().string());
    if (const int count = ++seen[name]; count > 1) name += fmt::format("-{}", count);
    forms.push_back({name, read_form(path)});
  }
  if (!arguments.out.empty()) prepare_folder(arguments.out);
  return finish(analyze(forms, report_options(arguments).analysis), arguments, arguments.out,
                arguments.report.overwrite);
}

int run_merge(const Arguments& arguments) {
  return finish(merge(paths_in(arguments), {.partial = arguments.partial}), arguments, arguments.out,
                arguments.report.overwrite);
}

}  // namespace incompat::cli

// The commands, and the call that dispatches to them. Each command returns the exit status.
#include "tool/commands.hpp"

#include <thread>

#include "archive/layout.hpp"
#include "archive/report_json.hpp"
#include "games/removal.hpp"
#include "incompat/render/figure.hpp"
#include "incompat/run/comparison.hpp"
#include "io/array_file.hpp"
#include "io/encoding.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/zip.hpp"
#include "methods/built_in.hpp"
#include "probe/options.hpp"
#include "render/sentences.hpp"
#include "run/calls.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"
#include "tool/progress.hpp"
#include "tool/subjects.hpp"
#include "tool/table_rows.hpp"
#include "tool/tasks.hpp"

namespace incompat::embedded {

std::string_view demo_digits();

}  // namespace incompat::embedded

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

/// Sets the threads of our own arithmetic, and returns those for the model. Tasks on one machine share its cores.
std::optional<int> settle_threads(std::optional<int> asked, Share on_machine) {
  require(asked.value_or(1) >= 1 && asked.value_or(1) <= 1024, "[[threads]] must lie from 1 to 1024.");
  if (!asked && on_machine.count == 1) return std::nullopt;
  int threads = asked.value_or(std::max(1, static_cast<int>(std::thread::hardware_concurrency() / on_machine.count)));
  if (!asked) threads = std::min(threads, detail::threads());  // the launcher may have bound it to fewer
  set_threads(threads);
  return threads;
}

RuntimeOptions runtime_options(const Arguments& arguments) {
  const Share on_machine = Launch::from_environment().on_machine;
  RuntimeOptions options = arguments.runtime;
  options.threads = settle_threads(options.threads, on_machine);
  options.turn = static_cast<int>(on_machine.index);
  options.detector = arguments.report.probe.output == "detection" || arguments.report.probe.returns == "detections" ||
                     !arguments.box.empty();
  return options;
}

/// Makes this process one of the workers on a report, if it was launched among others.
void join_workers(Host& host, std::optional<TaskBarrier>& barrier, ReportOptions& options) {
  options.worker = host.join_cluster();
  options.wait_for_all = [&host] { host.wait_for_all(); };
  const Share task = Launch::from_environment().among_all;
  if (options.worker.count > 1 || task.count == 1 || options.shard.count > 1) return;
  if (barrier.emplace(options.folder, task).wait_for_start()) {
    options.worker = task;
    options.wait_for_all = [&barrier] { barrier->wait_for_all(); };
    return;
  }
  barrier.reset();
  fmt::print(stderr, "incompat: the other tasks did not come to {}, so task {} goes on alone.\n",
             printable(options.folder.string()), task.index);
}

std::vector<std::filesystem::path> paths_in(const Arguments& arguments) {
  return {arguments.paths.begin(), arguments.paths.end()};
}

Report run_with_progress(const std::function<Report(const ReportOptions&)>& run, ReportOptions options, bool quiet) {
  ProgressBar bar;
  if (!quiet) options.on_progress = [&](const Progress& progress) { bar.show(progress); };
  return run(options);
}

void print_notices(const std::vector<Notice>& notices) {
  for (const Notice& notice : notices) fmt::print(stderr, "incompat: {}\n", printable(notice.line()));
}

/// Prints a report's summary, and the path of its page if `folder` is given. Returns the exit status.
int finish(const Report& result, const Arguments& arguments, const std::filesystem::path& folder) {
  print_notices(result.notices());
  if (arguments.json) {
    write_json(result.state(), [](std::string_view piece) { fmt::print("{}", piece); });
  } else {
    fmt::print("{}", summary_text(result));
    if (!folder.empty()) fmt::print("\nOpen {}\n", printable((folder / layout::kPage).string()));
  }
  if (result.failures() == 0) return 0;
  fmt::print(stderr, "incompat: finished, but {} failed; report.json lists them under \"failures\".\n",
             result.failures());
  return 3;
}

int save_and_finish(const Report& result, const Arguments& arguments) {
  if (arguments.out.empty()) return finish(result, arguments, {});
  return finish(written_report(result, arguments.out, arguments.report.overwrite), arguments, arguments.out);
}

int run_demo(const Arguments& arguments, Host& /*host*/) {
  const Array digits = ZipReader(embedded::demo_digits()).array("pixels");
  require(arguments.digits >= 1 && arguments.digits <= digits.shape[0], "--digits must lie from 1 to {}.",
          digits.shape[0]);
  settle_threads(arguments.runtime.threads, {});
  const auto model = digit_model();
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
  options.scores = {"deletion_auc",          "insertion_auc", "deletion_correlation",
                    "insertion_correlation", "mu_fidelity",   "average_sensitivity"};
  options.save_forms = true;
  // An earlier demo may be replaced, and a run of the user's may not.
  const std::optional<Manifest> earlier = read_manifest(Store(options.folder));
  options.overwrite = earlier && earlier->identity.model_name() == model->info().name;
  const auto run = [&](const ReportOptions& given) { return report(*model, inputs, given); };
  return finish(run_with_progress(run, options, arguments.quiet), arguments, options.folder);
}

/// Loads the model and reports on the inputs, for `report` and `evaluate`.
int report_on_files(const Arguments& arguments, Host& host, ReportOptions options) {
  require(arguments.targets.empty() || arguments.target.empty(), "give --target or --targets, and not both.");
  const Subjects subjects(arguments, host, runtime_options(arguments), options);
  const std::vector<InputSource>& inputs = subjects.inputs();
  if (!arguments.targets.empty()) add_targets(arguments, inputs, subjects.info().labels, options);
  for (const std::string& text : arguments.score_values) add_score_values(text, arguments, inputs, options);
  require_clear_order(arguments, inputs, options);
  require_possible_names(arguments.names, options);
  const bool leads = options.worker.index == 0;
  const Report result =
      run_with_progress(std::bind_front(&Subjects::report, &subjects), options, arguments.quiet || !leads);
  if (leads && !arguments.names.empty()) write_report(named_report(result, arguments.names), options.folder);
  if (leads) return finish(result, arguments, options.folder);
  print_notices(result.notices());  // about the inputs that this worker studied
  return 0;
}

int run_report(const Arguments& arguments, Host& host) {
  require(!arguments.out.empty(), "--out needs the name of a folder.");
  ReportOptions options = report_options(arguments);
  std::optional<TaskBarrier> barrier;
  join_workers(host, barrier, options);
  return report_on_files(arguments, host, std::move(options));
}

int run_evaluate(const Arguments& arguments, Host& host) {
  ReportOptions options = report_options(arguments);
  options.compare = false;
  if (!options.methods) options.methods.emplace();
  require(!arguments.attributions.empty() || !options.methods->empty(),
          "there is nothing to score. Pass --attribution or --methods.");
  options.metrics.clear();
  options.scores.clear();
  for (const std::string& name :
       items_in(arguments.metrics.empty() ? std::vector<std::string>{"deletion_auc,insertion_auc,mu_fidelity"}
                                          : arguments.metrics)) {
    (options.registry.is_score(name) ? options.scores : options.metrics).push_back(name);
  }
  return report_on_files(arguments, host, std::move(options));
}

/// Whether a file starts as the pictures of `figure` do. An editor that saves one again changes that.
bool is_own_picture(const std::filesystem::path& path) {
  const std::string start = read_part(path, 0, 300);
  return start.starts_with(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")") &&
         start.find(R"(<rect width="100%" height="100%" fill="#fff"/><g font-size=)") != std::string::npos;
}

int run_explain(const Arguments& arguments, Host& host) {
  const std::vector<std::string>& paths = arguments.games.empty() ? arguments.paths : arguments.games;
  require(paths.size() <= 1 && arguments.methods.size() == 1,
          "explain takes one input and one method. Use `report` for more.");
  const std::filesystem::path out = arguments.out;
  require(out.has_filename() && !std::filesystem::is_directory(out),
          "--out must name a file, such as attribution.npy.");
  std::filesystem::path picture = arguments.picture;
  if (picture.empty()) picture = std::filesystem::path(out).replace_extension(".svg");
  require(picture != out && (picture == "none" || extension_of(picture) == ".svg"),
          "the array goes to FILE.npy, and the picture to FILE.svg.");
  std::error_code ignored;
  for (const std::string& path : paths)
    require(!std::filesystem::equivalent(out, path, ignored), "--out names the input. Choose another file.");
  require(!arguments.picture.empty() || !std::filesystem::exists(picture, ignored) || is_own_picture(picture),
          "{} was not written by incompat, so it is left alone. Name the picture's file with --picture, or pass "
          "--picture none.",
          picture.string());
  prepare_folder(out.has_parent_path() ? out.parent_path() : ".");

  const MethodChoice method = arguments.report.registry.method(arguments.methods[0]);
  ReportOptions given = report_options(arguments);
  const Subjects subjects(arguments, host, runtime_options(arguments), given);
  ProbeOptions& options = given.probe;
  require_abilities(*method.entry, abilities_of(subjects.info(), options));
  std::optional<ProgressBar> bar(std::in_place);
  const auto start = std::chrono::steady_clock::now();
  double planned = 0;
  options.on_work = [&, done = 0.0](double work) mutable {
    if (arguments.quiet || planned == 0 || !bar) return;
    const double fraction = std::min(1.0, (done += work) / planned);
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    bar->show({.stage = method.label,
               .inputs = 1,
               .fraction = fraction,
               .seconds_left = seconds * (1 - fraction) / fraction});
  };
  Probe probe = subjects.probe_on_only_input(paths[0], options);
  planned = work_of(probe, method);
  const Attribution attribution = explain(probe, method);
  bar.reset();

  write_npy(out, arguments.raw ? attribution.raw : Array::of(attribution.values));
  const std::string title = fmt::format("{} of {}", title_of(method.label, probe.target()), probe.input().name);
  if (picture != "none") write_file(picture, figure(probe, attribution, title));
  print_notices(given.notices);
  print_notices(probe.notices());
  fmt::print("{}: {} forward passes\n", printable(title), probe.forward_passes());
  for (const auto& [name, value] : attribution.settings) {
    if (value != "off") fmt::print("  {} = {}\n", name, printable(value));
  }
  for (const auto& [name, value] : attribution.diagnostics) fmt::print("  {}: {:.4g}\n", name, value);
  fmt::print("Wrote {}{}\n", printable(out.string()), picture == "none" ? "" : " and " + printable(picture.string()));
  return 0;
}

int run_analyze(const Arguments& arguments, Host& /*host*/) {
  require(!arguments.out.empty() || !arguments.report.analysis.save_modes, "--save-modes needs --out, for the folder.");
  if (!arguments.out.empty()) prepare_folder(arguments.out);
  return save_and_finish(analyze_files(paths_in(arguments), report_options(arguments).analysis), arguments);
}

int run_export(const Arguments& arguments, Host& host) {
  const Shape size = arguments.resize.empty() ? Shape{} : sides_in(arguments.resize, "--size");
  require(size.size() <= 2, "--size takes N or HxW, and not '{}'.", arguments.resize);
  host.export_model(arguments.model, arguments.out, size);
  fmt::print("Wrote {}\n", printable(arguments.out));
  return 0;
}

int run_merge(const Arguments& arguments, Host& /*host*/) {
  return save_and_finish(named_report(merge(paths_in(arguments), {.partial = arguments.partial}), arguments.names),
                         arguments);
}

int run_compare(const Arguments& arguments, Host& /*host*/) {
  const std::vector<std::string>& runs = arguments.paths;
  require(runs.size() == 2, "compare takes two run folders, and not {}. Join a run's shards with `merge` first.",
          runs.size());
  // What a folder lacks is left out of the comparison, which says so.
  const Report first = merge({runs[0]}, {.partial = true});
  const Comparison found = compare_runs(first, merge({runs[1]}, {.partial = true}), {runs[0], runs[1]});
  if (!arguments.out.empty()) found.save(arguments.out);
  fmt::print("{}", arguments.json ? found.json + "\n" : found.text);
  if (!arguments.out.empty() && !arguments.json)
    fmt::print("\nWrote comparison.html and comparison.json in {}\n", printable(arguments.out));
  return 0;
}

Matrix basis_in(const std::string& path, const std::string& encoding) {
  const Array basis = read_array(path, encoding);
  if (basis.shape.size() == 1) return basis.values;
  require(basis.shape.size() == 2, "{} has shape {}. A basis has one row for each feature.", path,
          shape_text(basis.shape));
  return basis.matrix();
}

int run_combine(const Arguments& arguments, Host& /*host*/) {
  require(extension_of(arguments.out) == ".npz", "--out must name a file that ends in .npz.");
  std::vector<SampledForm> forms;
  for (const std::string& path : arguments.paths) {
    std::error_code ignored;
    require(!std::filesystem::equivalent(path, arguments.out, ignored),
            "--out names one of the forms. Choose another file.");
    forms.push_back(read_form(path, arguments.encoding));
  }
  const std::vector<double> multiples = numbers_in(arguments.multiples, "--times");
  SampledForm form = weighted_sum(forms, Vector::Map(multiples.data(), std::ssize(multiples)));
  if (!arguments.basis.empty() || !arguments.offset.empty()) {
    require(!arguments.basis.empty(), "--offset needs --basis, whose columns span the attributions that are allowed.");
    const Vector offset = arguments.offset.empty() ? Vector() : read_array(arguments.offset, arguments.encoding).values;
    form = form.restricted(basis_in(arguments.basis, arguments.encoding), offset);
  }
  write_form(arguments.out, form);
  fmt::print("Wrote {}: {} features, {}\n", printable(arguments.out), form.form().dimension(),
             form.draws() == 0 ? "exact" : fmt::format("{} draws", form.draws()));
  return 0;
}

int fail(int status, std::string_view message) {
  std::fputs(fmt::format("incompat: {}\n", printable(message)).c_str(), stderr);
  return status;
}

}  // namespace

void Host::export_model(const std::string& /*name*/, const std::filesystem::path& /*file*/, const Shape& /*size*/) {
  refuse("only the Python package can export. Install it, and run: python -m incompat export NAME FILE.pt");
}

int run(const std::vector<std::string>& arguments, Host& host) {
  try {
    Arguments parsed;
    if (const auto status = parse(arguments, parsed)) return *status;
    require_known_encoding(parsed.encoding);
    const std::map<std::string, int (*)(const Arguments&, Host&)> commands{
        {"demo", run_demo},         {"report", run_report},  {"analyze", run_analyze}, {"explain", run_explain},
        {"evaluate", run_evaluate}, {"merge", run_merge},    {"hsic", run_hsic},       {"export", run_export},
        {"combine", run_combine},   {"compare", run_compare}};
    const int status = commands.at(parsed.command)(parsed, host);
    return std::fflush(stdout) == 0 ? status : fail(1, "cannot write to standard output.");
  } catch (const InvalidInput& error) {
    return fail(2, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory. Use a smaller --batch, or fewer features or draws.");
  } catch (const std::system_error& error) {
    return fail(1, fmt::format("{}. Nothing that was finished is lost; run the command again once that is mended.",
                               error.what()));
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}

}  // namespace incompat::tool

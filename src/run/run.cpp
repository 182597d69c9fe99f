// The `report` calls. A run checks its folder, lets each process go through the inputs, and collects the results.
#include "archive/report_json.hpp"
#include "games/removal.hpp"
#include "methods/built_in.hpp"
#include "model/variants.hpp"
#include "page/page.hpp"
#include "probe/options.hpp"
#include "run/calls.hpp"
#include "run/request.hpp"
#include "run/runner.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

[[noreturn]] void refuse_all(std::size_t inputs, const InvalidInput& first) {
  throw first.after(inputs == 1 ? "" : fmt::format("all {} inputs failed. The first: ", inputs));
}

Report run_job(Job job) {
  const ReportOptions& options = *job.options;
  const bool is_leader = options.worker.index == 0;
  const bool writes_pages = is_leader && options.write_pages && !options.folder.empty();
  const auto wait_for_all = [&] {
    if (options.wait_for_all) options.wait_for_all();
  };

  RunFolder folder(options.folder, options.worker.index);
  if (const std::optional<Identity> begun = options.overwrite ? std::nullopt : folder.identity_of_results())
    std::ranges::move(keep_earlier_defaults(*begun, job.request), std::back_inserter(job.notices));
  Runner runner(job, folder);
  if (writes_pages) folder.require_own_pages();
  if (is_leader) {
    folder.admit(runner.manifest(), options.overwrite,
                 [&](const Store& store) { return runner.verify_first_stored(store); });
  }
  wait_for_all();
  folder.join(runner.manifest());
  runner.run();
  wait_for_all();

  const Manifest manifest = runner.manifest();
  const std::size_t count = manifest.inputs.size();
  if (const std::optional<InvalidInput>& error = runner.first_error(); error && runner.all_inputs_failed()) {
    refuse_all(count, *error);
  }
  ReportState state = collect(manifest, {count, folder.working()});
  if (count > 0 && state.inputs.empty()) refuse_all(count, InvalidInput(state.failures[0].error));

  // With `overwrite`, the leader now moves the new results into place. No other process may read them during the move.
  const bool moves_results = folder.replaces();
  if (moves_results) wait_for_all();
  if (is_leader) folder.finish(manifest);
  if (moves_results) wait_for_all();

  for (Member& member : state.inputs) member.store = folder.home();
  state.manifest.has_loose_files = folder.stays_loose();
  state.files_read = runner.files_read();
  if (writes_pages) write_pages(state, page_of(state), folder);
  return Report(std::make_shared<const ReportState>(std::move(state)));
}

Job job_of(GameMaker games, const ModelInfo& model, const ReportOptions& options,
           std::optional<OtherRemoval> other_removal = {}) {
  Job job{.games = std::move(games),
          .model = model,
          .options = &options,
          .notices = options.notices,
          .request = parse_request(options, model)};
  if (job.request.names_other_baseline() && !other_removal) {
    const BaselineChoice other = concerning(
        "the other baseline", [&] { return BaselineChoice::parse(options.other_baseline, options.probe.encoding); });
    if (!other.file.empty()) job.removal_files.push_back(other.file);
  }
  job.request.other_removal = std::move(other_removal);
  return job;
}

/// Makes the job for a Model. It also records the background in `options`, so that a resumed run must match it.
Job job_on_model(Model& model, ReportOptions& options) {
  Job job = job_of({}, model.info(), options);
  for (const MethodChoice& method : job.request.methods) {
    if (!job.request.default_methods) require_abilities(*method.entry, abilities_of(model.info(), options.probe));
  }
  const auto removal = std::make_shared<const Removal>(removal_of(options.probe));
  for (const std::filesystem::path& file : {removal->features.file, removal->baseline.file}) {
    if (!file.empty()) job.removal_files.push_back(file);
  }
  if (const Background& background = removal->background; background.rows) {
    options.recorded["background"] = background.fingerprint();
    options.analysis.files_read.insert(options.analysis.files_read.end(), background.files.begin(),
                                       background.files.end());
  }
  job.variants = std::make_shared<ModelVariants>(model);
  job.games = [&model, removal](const Example& example) { return baseline_game(model, example.input, *removal); };
  return job;
}

Report run_on_list(Job job, const std::vector<InputSource>& inputs) {
  ListedExamples examples(inputs, job.options->targets, job.options->analysis.attributions);
  job.examples = &examples;
  job.listed = &examples;
  std::ranges::move(examples.notices(), std::back_inserter(job.notices));
  std::optional<RegionSource> regions;
  if (job.options->regions) job.regions = &regions.emplace(*job.options->regions, &inputs);
  if (const auto notice = regions ? regions->notice() : std::nullopt) job.notices.push_back(*notice);
  return run_job(std::move(job));
}

Report run_on_stream(Job job, ExampleStream& examples) {
  const auto has_map = [](const GivenAttribution& given) { return given.map || !given.file.empty(); };
  require(job.options->targets.empty() && std::ranges::none_of(job.options->analysis.attributions, has_map),
          "a stream brings its own targets and maps. Put them into each Example, and only their names in the options.");
  job.examples = &examples;
  std::optional<RegionSource> regions;
  if (job.options->regions) job.regions = &regions.emplace(*job.options->regions, nullptr);
  return run_job(std::move(job));
}

}  // namespace

Report report(Model& model, const std::vector<InputSource>& inputs, const ReportOptions& options) {
  ReportOptions given = settled(options, model.info());
  return run_on_list(job_on_model(model, given), inputs);
}

Report report(Model& model, const Input& input, const ReportOptions& options) {
  return report(model, {InputSource{input.name, [&] { return input; }}}, options);
}

Report report(Model& model, ExampleStream& examples, const ReportOptions& options) {
  ReportOptions given = settled(options, model.info());
  return run_on_stream(job_on_model(model, given), examples);
}

Report report(const std::shared_ptr<Game>& game, const ReportOptions& options) {
  require(game != nullptr, "a report needs a game. Make one with std::make_shared.");
  return run_on_list(job_of([&](const Example&) { return game; }, game->model(), settled(options, game->model())),
                     {InputSource{Input().name, [] { return Input(); }}});
}

Report detail::report_on_games(const GameMaker& games, const std::vector<InputSource>& inputs,
                               const ReportOptions& options, const ModelInfo& model,
                               std::optional<OtherRemoval> other_removal) {
  return run_on_list(job_of(games, model, settled(options, model), std::move(other_removal)), inputs);
}

Report report(const GameMaker& games, ExampleStream& examples, const ReportOptions& options, const ModelInfo& model) {
  return run_on_stream(job_of(games, model, settled(options, model)), examples);
}

}  // namespace incompat

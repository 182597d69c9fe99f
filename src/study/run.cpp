// A run over many inputs: sharing them out, resuming, and going on after a failure.
#include <chrono>
#include <set>

#include "io/file.hpp"
#include "study/one_input.hpp"
#include "study/store.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

std::uint64_t hash_of(const Array& array, std::uint64_t state) {
  return hash_bytes(bytes_of(array.values.data(), array.values.size()), hash_bytes(shape_text(array.shape), state));
}

std::string hex(std::uint64_t number) { return fmt::format("{:016x}", number); }

/// The content of every file that the texts name, whole or as an option's value.
std::uint64_t hash_of_files(const std::vector<std::string>& texts) {
  std::uint64_t state = 0;
  for (const std::string& text : texts) {
    std::vector<std::string> paths{text};
    for (const std::string& piece : split(text, ':')) {
      if (piece.find('=') != std::string::npos) paths.push_back(piece.substr(piece.find('=') + 1));
    }
    for (const std::string& path : paths) {
      std::error_code ignored;
      if (extension_of(path).empty() || !std::filesystem::is_regular_file(path, ignored)) continue;
      state = hash_bytes(read_file(path), state);
    }
  }
  return state;
}

Json settings_of(const ModelInfo& model, const ReportOptions& options) {
  const ProbeOptions& probe = options.probe;
  Json settings = detail::settings_of(options.analysis);
  settings.update(Json{{"model", model.name},
                       {"device", model.device},
                       {"precision", model.precision},
                       {"features", probe.labels ? "labels" : probe.features},
                       {"baseline", probe.baseline_values ? "given" : probe.baseline},
                       {"target", json_of(probe.target)},
                       {"output", probe.output},
                       {"box", probe.box},
                       {"seed", probe.seed},
                       {"batch", json_of(probe.batch)},
                       {"metrics", options.metrics},
                       {"methods", options.methods ? Json(*options.methods) : Json("default")},
                       {"scores", options.scores},
                       {"samples", options.samples},
                       {"tolerance", json_of(options.tolerance)},
                       {"max_samples", options.max_samples},
                       {"sweep", options.sweep},
                       {"mixture_sensitivity", options.mixture_sensitivity},
                       {"compare", options.compare},
                       {"save_forms", options.save_forms}});
  settings.update(Json(options.recorded));
  return settings;
}

/// What decides the results. A file counts by its content; how the work is batched or placed does not count.
Json fingerprint_of(Json settings, const ModelInfo& model, const ReportOptions& options) {
  for (const char* key : {"command", "batch", "device", "version"}) settings.erase(key);
  for (Json& given : settings["attributions"]) given.erase("file");
  if (!model.fingerprint.empty()) settings["model"] = model.fingerprint;
  std::vector<std::string> texts = options.methods.value_or(std::vector<std::string>{});
  texts.insert(texts.end(), options.metrics.begin(), options.metrics.end());
  texts.insert(texts.end(), {options.probe.features, options.probe.baseline});
  std::uint64_t state = hash_of_files(texts);
  for (const auto* array : {&options.probe.labels, &options.probe.baseline_values}) {
    if (*array) state = hash_of(**array, state);
  }
  settings["files named in options"] = hex(state);
  return settings;
}

std::string key_of(const Task& task) {
  std::uint64_t state = hash_of({task.input.shape, task.input.values}, task.target.value_or(-1));
  state = hash_of(Array::of(task.input.column_means), state);
  for (const Array& map : task.maps) state = hash_of(map, state);
  return hex(state);
}

void check_run(const std::vector<InputSource>& inputs, const ReportOptions& options) {
  require(!inputs.empty(), "there is no input. Give at least one.");
  std::set<std::string> names;
  for (const InputSource& input : inputs) {
    require(names.insert(input.name).second, "two inputs are named '{}'. Rename one.", input.name);
  }
  require(options.targets.empty() || options.targets.size() == inputs.size(),
          "there are {} targets for {} inputs. Give one for each.", options.targets.size(), inputs.size());
  require(options.shard.index >= 0 && options.shard.index <= options.shard.count && options.shard.count > 0,
          "{}/{} is not a shard. Number them from 0 or from 1, as in 0/4 to 3/4.", options.shard.index,
          options.shard.count);
  require(options.worker.index >= 0 && options.worker.index < options.worker.count &&
              (options.worker.count == 1 || (options.wait_for_all && !options.folder.empty())),
          "workers need indices from 0, a folder to share, and wait_for_all.");
  for (const GivenAttribution& given : options.analysis.attributions)
    static_cast<void>(map_for(given, 0, std::ssize(inputs)));
}

class Runner {
 public:
  Runner(Model& model, const std::vector<InputSource>& inputs, const ReportOptions& options, Store& store)
      : model_(&model), inputs_(&inputs), options_(&options), store_(&store) {}

  void run(const std::vector<Index>& positions) {
    total_ = std::ssize(positions);
    for (const Index position : positions) {
      const std::string& name = (*inputs_)[position].name;
      try {
        study(position);
      } catch (const InvalidInput& error) {
        store_->put_failure(name, error.what());
      }
      ++done_;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void study(Index position) {
    const InputSource& source = (*inputs_)[position];
    Task task{source.load(), options_->targets.empty() ? options_->probe.target : options_->targets[position], {}};
    task.input.name = source.name;
    for (const GivenAttribution& given : options_->analysis.attributions) {
      task.maps.push_back(map_for(given, position, std::ssize(*inputs_)));
    }
    const std::string key = key_of(task);
    if (store_->record(source.name)["key"] == key) return;
    if (studied_ == 0) start_ = Clock::now();
    const StageReport on_stage = [&](const std::string& stage, double fraction) { tell(source.name, stage, fraction); };
    store_->put_entry(source.name, key,
                      concerning(source.name, [&] { return study_input(*model_, task, *options_, on_stage); }));
    ++studied_;
  }

  void tell(const std::string& input, const std::string& stage, double fraction) const {
    if (!options_->on_progress) return;
    Progress progress{input, stage, done_, total_,
                      (static_cast<double>(done_) + fraction) / static_cast<double>(total_)};
    // Inputs that were found done took no time, so they say nothing of the pace.
    const double worked = static_cast<double>(studied_) + fraction;
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (worked > 0 && seconds > 0.5)
      progress.seconds_left = seconds / worked * (static_cast<double>(total_ - done_) - fraction);
    options_->on_progress(progress);
  }

  Model* model_;
  const std::vector<InputSource>* inputs_;
  const ReportOptions* options_;
  Store* store_;
  Clock::time_point start_;
  Index total_ = 0;
  Index done_ = 0;
  Index studied_ = 0;
};

}  // namespace

Report report(Model& model, const std::vector<InputSource>& inputs, const ReportOptions& options) {
  check_options(options, model.info());
  check_run(inputs, options);
  const Json settings = settings_of(model.info(), options);
  Json run{{"format", kRunFormat},
           {"settings", settings},
           {"fingerprint", fingerprint_of(settings, model.info(), options)},
           {"shard", {{"index", options.shard.index}, {"count", options.shard.count}, {"total", inputs.size()}}},
           {"inputs", Json::array()}};
  const auto store = std::make_shared<Store>(options.folder);
  std::vector<Member> members;
  std::vector<Index> mine;
  for (Index i = options.shard.index % options.shard.count; i < std::ssize(inputs); i += options.shard.count) {
    if (std::ssize(members) % options.worker.count == options.worker.index) mine.push_back(i);
    members.push_back({inputs[i].name, store});
    run["inputs"].push_back(inputs[i].name);
  }

  std::optional<FolderLock> lock;
  if (options.worker.index == 0 && !options.folder.empty()) lock.emplace(options.folder);
  if (options.worker.index == 0) adopt_folder(*store, run, options.overwrite);
  if (options.wait_for_all) options.wait_for_all();
  Runner(model, inputs, options, *store).run(mine);
  if (options.wait_for_all) options.wait_for_all();

  Report result = collect(std::move(run), members);
  if (members.empty() || !result.state().inputs.empty()) return result;
  const auto error = result.state().failures[0]["error"].get<std::string>();
  if (members.size() == 1) throw InvalidInput(error);
  refuse("all {} inputs failed. The first: {}", members.size(), error);
}

Report report(Model& model, const Input& input, const ReportOptions& options) {
  return report(model, {InputSource{input.name, [&] { return input; }}}, options);
}

}  // namespace incompat

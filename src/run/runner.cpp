#include "run/runner.hpp"

#include "archive/layout.hpp"
#include "incompat/tradeoffs/solve.hpp"
#include "probe/checks.hpp"
#include "probe/derived_probes.hpp"
#include "render/sentences.hpp"
#include "support/memory.hpp"

namespace incompat::detail {
namespace {

/// Returns how many of `total` items fall to one shard or process.
Index size_of_part(Index total, const Share& share) {
  return (total + share.count - 1 - share.index % share.count) / share.count;
}

/// Things without names go by position, so one too few or too many would give some to the wrong inputs.
void require_one_for_each(const Job& job, Index inputs) {
  if (job.regions != nullptr) job.regions->require_count(inputs);
  for (const GivenScore& given : job.options->given_scores) {
    for (const auto& [method, values] : given.values) {
      require(values.size() == inputs,
              "the score '{}' has {} values for {}, and there are {} inputs. Give one for each.", given.name,
              values.size(), method, inputs);
    }
  }
}

/// Returns the files of the maps that a record has and a new result lacks, so that they stay where they are.
Files maps_no_longer_listed(const RecordFiles& stored, const InputResult& result) {
  std::set<std::string> replaced;
  for (const Json& method : stored.record().entry.at("methods")) {
    if (std::ranges::count(result.methods, method.at("name").get<std::string>(), &MethodResult::name) > 0)
      replaced.insert(method.at("file").get<std::string>());
  }
  Files maps;
  for (const auto& [path, mark] : stored.record().files) {
    if (path.starts_with(layout::kAttributions) && !replaced.contains(path)) maps[path] = stored.at(path);
  }
  return maps;
}

/// A function that is listed again later is checked against what it gave when it last ran.
void keep_checks(const RecordFiles& stored, Record& record) {
  FunctionChecks& checks = record.checks.value().functions = stored.function_checks();
  for (const auto& [key, parts] : checks)
    record.stamps[function_of_check(key)] = stored.record().stamp_of(function_of_check(key));
}

/// What the outputs mean is a fact about the model. Leaving out the inputs that show the doubt would bias the means.
bool ends_run(const InvalidInput& error) {
  const std::vector<Argument> asked = error.remedy().arguments();
  return std::ranges::find(asked, "returns", &Argument::name) != asked.end();
}

/// Returns the number of inputs that this process takes, or 0 if that is unknown.
Index inputs_of_process(const Job& job) {
  return size_of_part(size_of_part(job.examples->size().value_or(0), job.options->shard), job.options->worker);
}

}  // namespace

struct Runner::Task {
  Example example;
  TrackedProbe tracked;
  InputKeys keys;
  std::optional<Record> stored{};  ///< the input's record, if some of it can be reused
  Cache cache{};

  std::optional<InvalidInput> error{};
  Study found{};
  Entry entry{};
  SpotChecks spots{};
};

Runner::Runner(const Job& job, RunFolder& folder)
    : job_(&job),
      folder_(&folder),
      identity_(Identity::of_run(job.model, *job.options, job.request, job.removal_files)),
      checker_(job.request, *job.options),
      length_(job.examples->size()),
      files_read_(job.options->analysis.files_read),
      progress_(job.options->on_progress, inputs_of_process(job)),
      queue_([this] { progress_.report(); }) {
  const ReportOptions& options = *job.options;
  for (const GivenAttribution& given : options.analysis.attributions) files_read_.push_back(given.file);
  if (options.regions) files_read_.push_back(options.regions->file);
  if (length_) require_one_for_each(job, *length_);
  if (identity_.provenance) {
    for (const auto& [file, hash] : identity_.provenance->files) files_read_.emplace_back(file);
  }
  for (const std::filesystem::path& file : files_read_) folder.spare(file);
  for (Index position = 0; job.listed != nullptr && position < job.listed->count(); ++position) {
    if (!is_in_shard(position)) continue;
    names_.push_back(job.listed->name_at(position));
    positions_.push_back(position);
  }
}

bool Runner::is_in_shard(Index position) const {
  const Share& shard = job_->options->shard;
  return position % shard.count == shard.index % shard.count;
}

Manifest Runner::manifest() const {
  const Share& shard = job_->options->shard;
  Manifest manifest{.identity = identity_, .shard = shard, .inputs = names_, .notices = checker_.notices()};
  manifest.notices.insert(manifest.notices.end(), folder_->notices().begin(), folder_->notices().end());
  manifest.notices.insert(manifest.notices.end(), job_->notices.begin(), job_->notices.end());
  if (shard.count == 1) return manifest;
  manifest.splits = {{shard.count, length_, {shard.index % shard.count}, survey_}};
  manifest.positions = positions_;
  return manifest;
}

Example Runner::with_run_options(Example example, Index position, const std::string& name) {
  const ReportOptions& options = *job_->options;
  example.input.name = name;
  if (!example.region)
    example.region = job_->regions != nullptr ? job_->regions->at(position, name) : options.probe.region;
  for (std::size_t i = example.maps.size(); i < options.analysis.attributions.size(); ++i) {
    if (const auto& of_input = options.analysis.attributions[i].of_input) example.maps.push_back(of_input(position));
  }
  for (const GivenScore& given : options.given_scores) {
    for (const auto& [method, values] : given.values) {
      require(position < values.size(), "the score '{}' has only {} values for {}. Give one for each input.",
              given.name, values.size(), method);
      if (std::isfinite(values[position]))
        example.scores[given.name][job_->request.aims.name_for(method)] = values[position];
    }
  }
  if (!example.target) example.target = options.probe.target;
  const std::filesystem::path& file = example.input.file;
  if (!file.empty() && (files_read_.empty() || files_read_.back() != file)) {
    files_read_.push_back(file);
    folder_->spare(file);
  }
  return example;
}

Runner::TrackedProbe Runner::probe_for(const Example& example) const {
  const auto tracker = std::make_shared<Tracker>();
  ProbeOptions options = job_->options->probe;
  options.target = example.target;
  options.region = example.region;
  options.on_work = [tracker](double work) { tracker->advance(work); };
  Probe probe = concerning(example.input.name, [&] { return Probe(job_->games(example), options); });
  share_variants(probe, job_->variants);
  return {probe, tracker};
}

bool Runner::verify_first_stored(const Store& store) {
  for (std::size_t i = 0; job_->listed != nullptr && i < names_.size(); ++i) {
    const std::optional<Record> stored = read_record(store, names_[i]);
    if (!stored || !stored->is_finished()) continue;
    try {
      const Example example = with_run_options(job_->listed->at(positions_[i]), positions_[i], names_[i]);
      TrackedProbe tracked = probe_for(example);
      Probe& probe = tracked.probe;
      if (!is_of_game(RecordFiles(store, *stored), example, keys_of(example, probe), probe)) continue;
      if (!checker_.has_same_model(*stored, probe)) return false;
      verified_ = {names_[i], &store, tracked};
      return true;
    } catch (const Outdated&) {
      throw;
    } catch (const InvalidInput&) {
      continue;  // the main loop will meet this error again, and record it
    }
  }
  return false;
}

void Runner::run() {
  try {
    try {
      take_all();
    } catch (const InvalidInput&) {
      queue_.finish_all();  // the inputs before the one that ends the run
      throw;
    }
    queue_.finish_all();
  } catch (...) {
    queue_.stop();
    throw;
  }
}

void Runner::take_all() {
  const Share& worker = job_->options->worker;
  std::optional<Surveyor> surveyor;
  if (job_->options->shard.count > 1 && worker.index == 0) surveyor.emplace(job_->listed, length_);
  std::set<std::string> seen;
  std::vector<std::string> names;
  std::vector<Index> positions;
  Index taken = 0;
  Index position = 0;
  for (; const std::optional<std::string> name = job_->examples->next(); ++position) {
    require(seen.insert(*name).second, "two inputs are named '{}'. Rename one.", *name);
    const LazyExample lazy =
        std::async(std::launch::deferred, [&] { return with_run_options(job_->examples->load(), position, *name); });
    if (surveyor) survey(*surveyor, position, *name, lazy);
    if (!is_in_shard(position)) continue;
    const bool is_mine = std::ssize(names) % worker.count == worker.index;
    names.push_back(*name);
    positions.push_back(position);
    if (!is_mine) continue;
    take_input(position, *name, lazy);
    constexpr Index kInputsBetweenReleases = 32;
    if (++taken % kInputsBetweenReleases == 0) release_free_memory();
  }
  require(position > 0, "there is no input. Give at least one.");
  require_one_for_each(*job_, position);  // a stream may not have known its length
  names_ = std::move(names);
  positions_ = std::move(positions);
  length_ = position;
  if (surveyor) survey_ = surveyor->survey();
}

void Runner::take_input(Index position, const std::string& name, const LazyExample& lazy, bool is_again) {
  std::shared_ptr<Task> task;
  std::optional<InvalidInput> refusal;
  try {
    task = task_for(position, name, lazy);
  } catch (const Outdated&) {
    throw;
  } catch (const InvalidInput& error) {
    if (ends_run(error)) throw;
    refusal = error;
  }
  if (!task) return queue_.add([=, this] { end_input(name, refusal, is_again); });

  const WorkerLimit limit = worker_limit_for(task->tracked.probe);
  progress_.begin(name, *task->tracked.tracker);
  const auto attempt = [task, name](const auto& step) {
    try {
      if (!task->error) concerning(name, step);
    } catch (const InvalidInput& error) {
      task->error = error;
    }
  };
  queue_.add(
      limit, [=, this] { attempt([&] { study(*task); }); },
      [=, this] {
        attempt([&] { commit(*task); });
        end_input(name, task->error, is_again);
      });
}

WorkerLimit Runner::worker_limit_for(const Probe& probe) {
  // A random model's draws would depend on the order in which the inputs' calls arrive.
  is_model_random_ = is_model_random_ || !is_deterministic(probe);
  if (is_model_random_ || inputs_of_process(*job_) == 1) return {};
  const std::optional<Index> asked = job_->options->workers;
  return asked ? WorkerLimit{*asked} : usual_worker_limit(probe, job_->request);
}

void Runner::end_input(const std::string& name, const std::optional<InvalidInput>& error, bool is_again) {
  if (error && ends_run(*error)) {
    queue_.abandon();
    throw InvalidInput(*error);
  }
  progress_.end(name, !is_again);
  has_succeeded_ = has_succeeded_ || !error;
  if (!first_error_) first_error_ = error;
  if (error) pending_failures_.push_back({name, error->message(job_->options->spelling)});
  record_failures();
}

/// A function that has changed on one input may have changed on those that it was not run on. They are made again
/// before that input is, so that a run which is stopped in between still finds the change.
void Runner::take_doubted_again() {
  const std::set<std::string> doubted = checker_.take_doubted();
  if (!doubted.empty() && job_->listed == nullptr) {
    throw Outdated({phrase("{} holds results of another function, and a stream cannot go back to the inputs that it "
                           "has passed, such as {}.",
                           folder_->home()->name(), *doubted.begin()),
                    phrase("Give the function another name, or pass [[overwrite]].")});
  }
  for (std::size_t i = 0; !doubted.empty() && i < names_.size(); ++i) {
    if (!doubted.contains(names_[i])) continue;
    const auto load = [&] { return with_run_options(job_->listed->at(positions_[i]), positions_[i], names_[i]); };
    take_input(positions_[i], names_[i], std::async(std::launch::deferred, load), /*is_again=*/true);
    queue_.finish_all();
  }
}

/// Writes failures to the folder only after a success, since a run where everything fails was probably mistyped and
/// should leave no files. With several processes, none can know that, so they write at once.
void Runner::record_failures() {
  if (!has_succeeded_ && job_->options->worker.count == 1) return;
  for (const auto& [name, error] : pending_failures_) folder_->set_error(name, error);
  pending_failures_.clear();
}

/// In a sharded run, fingerprints the whole stream, so that `merge` can check that all shards saw the same data.
void Runner::survey(Surveyor& surveyor, Index position, const std::string& name, const LazyExample& lazy) {
  surveyor.see_name(position, name);
  if (!surveyor.wants_sample(position)) return;
  try {
    surveyor.see_sample(position, lazy.get());
    if (!surveyor.wants_witness()) return;
    Probe probe = probe_for(lazy.get()).probe;
    surveyor.see_witness(lazy.get(), probe, job_->request);
  } catch (const InvalidInput&) {
    return;  // the shard that has this input will record why it fails
  }
}

/// Returns whether a stored result is kept although its input failed to load. A file that cannot be reached is assumed
/// unchanged; one that cannot be decoded has changed.
bool Runner::keeps_unreadable_result(Index position, const std::optional<Record>& stored, const InvalidInput& error) {
  if (error.fault() != Fault::kOutOfReach || !stored || !stored->is_finished()) return false;
  if (!folder_->is_up_to_date(*stored) || RecordFiles(*folder_->working(), *stored).damaged()) return false;
  std::optional<Index> wanted = job_->listed != nullptr ? job_->listed->target_at(position) : std::nullopt;
  if (!wanted) wanted = job_->options->probe.target;
  const std::optional<Subject> subject = result_in(stored->entry).subject;
  return subject && subject->target.index == wanted.value_or(subject->target.predicted) &&
         checker_.accepts_unread(*stored);
}

std::shared_ptr<Runner::Task> Runner::task_for(Index position, const std::string& name, const LazyExample& lazy) {
  const Store& store = *folder_->working();
  std::optional<Record> stored = read_record(store, name);
  // Whether a user's function has changed is judged from the inputs before this one too.
  if (stored && checker_.has_functions()) queue_.finish_all();
  try {
    static_cast<void>(lazy.get());
  } catch (const InvalidInput& error) {
    if (keeps_unreadable_result(position, stored, error)) return nullptr;
    throw;
  }
  const Example& example = lazy.get();
  const bool is_verified = verified_ && verified_->name == name && verified_->store == &store;
  TrackedProbe tracked = is_verified ? verified_->tracked : probe_for(example);
  if (is_verified) verified_.reset();
  Probe& probe = tracked.probe;
  const InputKeys keys = keys_of(example, probe);
  const auto task_with = [&](std::optional<Record> reused, Cache cache, const std::set<EntryLabel>& changed) {
    const Recipes& recipes = folder_->recipes();
    cache.drop_outdated(job_->request, recipes.all.at(recipes.current).basis, changed);
    if (job_->options->folder.empty()) cache.work.tape.reset();
    return std::make_shared<Task>(Task{example, tracked, keys, std::move(reused), std::move(cache)});
  };
  if (!stored) return task_with({}, {}, {});

  const RecordFiles files(store, *stored);
  if (!is_of_game(files, example, keys, probe) || !(is_verified || checker_.has_same_model(*stored, probe)))
    return task_with({}, {}, {});

  const Index passes_before = probe.forward_passes();
  const std::set<EntryLabel> changed = checker_.changed_functions(files, example, probe);
  take_doubted_again();
  if (changed.empty() && stored->is_of(keys) && folder_->is_up_to_date(*stored)) {
    if (!stored->error.empty()) folder_->set_error(name, "");
    return nullptr;
  }
  // What the functions ran for their checks is in the probe's pool, where the tape would miss it.
  if (probe.forward_passes() > passes_before) tracked = probe_for(example);
  return concerning(name, [&] {
    return task_with(stored, cache_of(files, folder_->recipes().find(stored->recipe), usual_search_passes(probe)),
                     changed);
  });
}

void Runner::study(Task& task) const {
  const ReportOptions& options = *job_->options;
  Probe& probe = task.tracked.probe;
  task.found = study_input(task.example, probe, job_->request, task.cache.work, *task.tracked.tracker);
  task.tracked.tracker->listen(nullptr);

  add_words(task.found, &probe, options.spelling);
  task.entry = entry_of(task.found, view_of(task.found, &probe), options.save_forms);
  if (task.cache.work.is_stored())
    task.entry.files[layout::cache_file_of(task.example.input.name)] = encode_cache(task.cache, task.found.result);
  task.spots = task.stored && task.stored->checks ? task.stored->spots() : spot_checks(probe);
}

void Runner::commit(Task& task) {
  Entry& entry = task.entry;
  std::optional<RecordFiles> stored;
  if (task.stored) stored.emplace(*folder_->working(), *task.stored);
  if (stored) entry.files.merge(maps_no_longer_listed(*stored, task.found.result));
  Record record{.name = task.example.input.name,
                .keys = task.keys,
                .files = marks_of(entry.files),
                .entry = std::move(entry.json)};
  record.costs = json_of(task.found.measured.costs);
  record.checks = Checks{std::move(task.spots)};
  if (stored) keep_checks(*stored, record);
  checker_.add_checks(record, task.found.measured);
  if (!folder_->has_begun()) folder_->begin(manifest());
  folder_->commit(std::move(record), std::move(entry.files));
}

}  // namespace incompat::detail

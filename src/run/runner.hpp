/// One process's loop over a stream of examples. It reuses what is stored, computes the rest, and records failures
/// without stopping.
#pragma once

#include <future>

#include "archive/cache.hpp"
#include "archive/folder.hpp"
#include "archive/resume.hpp"
#include "incompat/run/report.hpp"
#include "inputs/regions.hpp"
#include "model/variants.hpp"
#include "run/progress_meter.hpp"
#include "run/study_queue.hpp"

namespace incompat::detail {

/// Everything that a run is given. It must outlive the Runner.
struct Job {
  GameMaker games;
  ModelInfo model;
  ExampleStream* examples = nullptr;
  const ListedExamples* listed = nullptr;  ///< the same stream, if it allows random access
  const RegionSource* regions = nullptr;
  const ReportOptions* options = nullptr;
  std::vector<Notice> notices{};  ///< about the options
  Request request;
  std::vector<std::filesystem::path> removal_files{};  ///< the files of the features and the baselines
  std::shared_ptr<ModelVariants> variants{};  ///< copies of the model with other weights, which all inputs share
};

class Runner {
 public:
  Runner(const Job& job, RunFolder& folder);

  /// Returns the manifest with the inputs known so far. A list's are known from the start, and a stream's after `run`.
  [[nodiscard]] Manifest manifest() const;

  /// Verifies the first stored result of a listed input, so that a changed model is refused before any work is done.
  /// Returns whether one passed.
  bool verify_first_stored(const Store& store);

  void run();

  /// Returns whether every input failed, in which case nothing was written to the folder.
  [[nodiscard]] bool all_inputs_failed() const { return !pending_failures_.empty(); }
  [[nodiscard]] const std::optional<InvalidInput>& first_error() const { return first_error_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& files_read() const { return files_read_; }

 private:
  /// A probe, and the tracker that its work is reported to.
  struct TrackedProbe {
    Probe probe;
    std::shared_ptr<Tracker> tracker;
  };

  /// One input's study, from what it is given to what it leaves for the folder.
  struct Task;

  /// The stream's current example. The first `get` loads it, and later ones give the same example or the same error.
  using LazyExample = std::shared_future<Example>;

  [[nodiscard]] bool is_in_shard(Index position) const;
  [[nodiscard]] Example with_run_options(Example example, Index position, const std::string& name);
  [[nodiscard]] TrackedProbe probe_for(const Example& example) const;
  void take_all();
  void survey(Surveyor& surveyor, Index position, const std::string& name, const LazyExample& lazy);

  /// `is_again` is set for an input that has had its turn already.
  void take_input(Index position, const std::string& name, const LazyExample& lazy, bool is_again = false);

  /// Returns null if the stored result stands as it is.
  [[nodiscard]] std::shared_ptr<Task> task_for(Index position, const std::string& name, const LazyExample& lazy);
  void take_doubted_again();
  [[nodiscard]] bool keeps_unreadable_result(Index position, const std::optional<Record>& stored,
                                             const InvalidInput& error);
  [[nodiscard]] WorkerLimit worker_limit_for(const Probe& probe);

  /// This alone may run on a worker's thread.
  void study(Task& task) const;

  void commit(Task& task);
  void end_input(const std::string& name, const std::optional<InvalidInput>& error, bool is_again);
  void record_failures();

  const Job* job_;
  RunFolder* folder_;
  Identity identity_;
  Checker checker_;
  std::optional<Survey> survey_;  ///< of a sharded run, once the stream has ended

  std::vector<std::string> names_;  ///< of this shard's inputs
  std::vector<Index> positions_;
  std::optional<Index> length_;  ///< of the whole stream

  /// The input on which the model has been checked ahead of its turn, the store that it was checked against, and its
  /// probe.
  struct Verified {
    std::string name;
    const Store* store;
    TrackedProbe tracked;
  };
  std::optional<Verified> verified_;
  std::vector<std::filesystem::path> files_read_;

  bool is_model_random_ = false;
  bool has_succeeded_ = false;
  std::optional<InvalidInput> first_error_;
  std::vector<Failure> pending_failures_;

  ProgressMeter progress_;
  StudyQueue queue_;  ///< last, since its workers use the other members
};

}  // namespace incompat::detail

/// One worker's way through a stream of examples: reusing what is stored, studying the rest, and going on after a
/// failure.
#pragma once

#include <chrono>

#include "archive/folder.hpp"
#include "archive/resume.hpp"
#include "incompat/run/report.hpp"
#include "inputs/regions.hpp"
#include "model/variants.hpp"
#include "study/tracker.hpp"

namespace incompat::detail {

/// All that a run is given. It must outlive the Runner.
struct Job {
  GameMaker games;
  ModelInfo model;
  ExampleStream* examples = nullptr;
  const ListedExamples* listed = nullptr;  ///< the same stream, if it can also be read out of turn
  const RegionSource* regions = nullptr;
  const ReportOptions* options = nullptr;
  std::vector<Notice> notices{};  ///< on the options
  Request request;
  std::vector<std::filesystem::path> removal_files{};  ///< that the features and the baseline came from
  std::shared_ptr<ModelVariants> variants{};  ///< copies of the model with other weights, which all inputs share
};

class Runner {
 public:
  Runner(const Job& job, RunFolder& folder);

  /// With the inputs that are known so far: all of a list, and none of a stream before it is run.
  [[nodiscard]] Manifest manifest() const;

  /// Checks the first stored result that belongs to a listed input, so that a changed model is refused before any work
  /// is done with it. Returns whether there was one.
  bool look_ahead(const Store& store);

  void run();

  /// Whether every input failed, so that none was recorded.
  [[nodiscard]] bool left_no_trace() const { return !unrecorded_.empty(); }
  [[nodiscard]] const std::optional<InvalidInput>& first_error() const { return first_error_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& files_read() const { return files_read_; }

 private:
  using Clock = std::chrono::steady_clock;
  class Pending;

  [[nodiscard]] bool is_in_shard(Index position) const;
  [[nodiscard]] Example completed(Example example, Index position, const std::string& name);
  [[nodiscard]] Probe probe_for(const Example& example);
  void survey(Index position, const std::string& name, Pending& pending);
  void visit(Index position, const std::string& name, Pending& pending);
  [[nodiscard]] bool stands_unread(Index position, const std::optional<Record>& stored,
                                   const InvalidInput& error) const;
  void study(const Example& example, Probe& probe, const InputKeys& keys);
  void record_failures();
  void tell(const std::string& input, const std::string& stage, double fraction) const;

  const Job* job_;
  RunFolder* folder_;
  Identity identity_;
  Checker checker_;
  std::optional<Surveyor> surveyor_;
  Tracker tracker_;

  std::vector<std::string> names_;  ///< of this shard's inputs
  std::vector<Index> positions_;
  std::optional<Index> length_;              ///< of the whole stream
  std::optional<std::string> looked_ahead_;  ///< the input that has passed its checks already
  std::vector<std::filesystem::path> files_read_;

  bool has_succeeded_ = false;
  std::optional<InvalidInput> first_error_;
  std::vector<Failure> unrecorded_;

  Clock::time_point start_;
  Index done_ = 0;
  Index studied_ = 0;
};

}  // namespace incompat::detail

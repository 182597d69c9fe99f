/// The inputs that are being studied at once. They may end in any order, and are finished in the order of their start.
#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "incompat/probe/probe.hpp"
#include "study/request.hpp"
#include "support/workers.hpp"

namespace incompat::detail {

/// How many inputs may be studied at once.
struct WorkerLimit {
  Index most = 1;

  /// If set, the number starts at 1, and grows while the model is idle for more than this share of the time.
  std::optional<double> idle_share{};
};

/// The limit for a run that names none, on inputs like this one.
[[nodiscard]] WorkerLimit usual_worker_limit(const Probe& probe, const Request& request);

class StudyQueue {
 public:
  using Step = std::function<void()>;

  /// `between_calls` runs whenever the calling thread has served a worker, or waited for one.
  explicit StudyQueue(Step between_calls) : between_calls_(std::move(between_calls)) {}

  /// Starts `study`, and returns once there is room for another. `finish` runs on the calling thread after it, and
  /// after those of the inputs before it. With a limit of 1, both run there at once.
  void add(const WorkerLimit& limit, Step study, Step finish);

  /// Adds an input that needs no study.
  void add(Step finish);

  void finish_all();

  /// Stops the studies that still run, and finishes those that have ended.
  void stop();

  /// Stops the studies, and finishes none.
  void abandon();

 private:
  struct Entry {
    Step study;
    Step finish;
    std::atomic<bool> has_ended = false;
  };

  void serve();
  void finish_in_order();
  [[nodiscard]] bool has_room(const WorkerLimit& limit);

  Step between_calls_;
  std::deque<Entry> entries_;
  std::optional<Workers> workers_;  ///< after the entries, so that it is stopped before they are destroyed

  Index allowed_ = 1;        ///< the number so far, under a limit that lets it grow
  double grown_at_ = 0;      ///< the time at which it last grew
  double idle_seconds_ = 0;  ///< since then
};

}  // namespace incompat::detail

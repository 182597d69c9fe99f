/// Processes that mpirun or srun started on one command. They need no MPI, since they share the output folder.
#pragma once

#include "incompat/study/options.hpp"

namespace incompat::tool {

/// This task's rank and the number of tasks, from the launcher's variables. Without a launcher, both are 0 of 1.
struct Launch {
  Share among_all;
  Share on_machine;

  [[nodiscard]] static Launch from_environment();
};

/// Lets the tasks wait for each other. Each keeps one small file up to date, and reads the others'.
class TaskBarrier {
 public:
  TaskBarrier(const std::filesystem::path& folder, Share task);
  TaskBarrier(const TaskBarrier&) = delete;
  TaskBarrier& operator=(const TaskBarrier&) = delete;

  /// Tells the others if an exception is ending this task, since they would wait for ever.
  ~TaskBarrier();

  /// Returns whether all tasks arrived in time. They do not if a script gives each task a folder of its own.
  [[nodiscard]] bool wait_for_start();

  /// Returns when every task has called it as often as this one.
  void wait_for_all();

 private:
  struct Status {
    std::uint64_t id = 0;        ///< random, and new for each process
    std::uint64_t ids_seen = 0;  ///< a hash of all the ids that the task has seen
    std::int64_t waits = 0;      ///< the calls of wait_for_all so far, or -1 once the task has failed
  };

  [[nodiscard]] std::filesystem::path file_of(Index task) const;
  [[nodiscard]] std::optional<Status> read_status(Index task) const;
  void write_status() const;

  std::filesystem::path folder_;
  Share task_;
  Status own_;
};

}  // namespace incompat::tool

/// The threads on which inputs are studied. calling_thread.hpp has what their tasks need to know.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>

namespace incompat::detail {

struct Worker;

/// Only the thread that made this may use it.
class Workers {
 public:
  Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Tasks that still run are stopped by an exception, at their next call or `allow_interrupt`.
  ~Workers();

  /// Runs the task on a thread that has none, or on a new one.
  void start(std::function<void()> task);

  /// The number of tasks that have not ended.
  [[nodiscard]] int running() const;

  /// Runs one call that a task has sent, the oldest task's first. If there is none, waits a moment for one, or for the
  /// end of a task. Returns the seconds that it waited. Throws what a task has thrown.
  double serve();

 private:
  friend struct Worker;

  [[nodiscard]] Worker* first_in_line();

  mutable std::mutex mutex_;
  std::condition_variable has_news_;
  std::list<Worker> workers_;
  int threads_;  ///< that OpenMP gives the calling thread; the running tasks share them
  int running_ = 0;
  long started_ = 0;
  bool has_ended_task_ = false;
  bool stops_ = false;
  std::exception_ptr failure_;
};

}  // namespace incompat::detail

#include "support/workers.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "support/calling_thread.hpp"
#include "support/interrupt.hpp"
#include "support/threads.hpp"

namespace incompat::detail {
namespace {

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Stopped : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "the run was stopped"; }
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
thread_local Worker* this_worker = nullptr;
thread_local const Worker* served_worker = nullptr;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

/// The team's mutex guards every member.
struct Worker {
  explicit Worker(Workers& of) : team(&of) {}

  void run_tasks() {
    this_worker = this;
    set_threads_for_blas(team->threads_);
    const WithoutSpinning beside_others;
    std::unique_lock lock(team->mutex_);
    while (true) {
      wakes.wait(lock, [&] { return has_task || team->stops_; });
      if (team->stops_) return;
      take_share_of_threads();
      lock.unlock();
      std::exception_ptr thrown;
      try {
        std::exchange(task, nullptr)();
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (!team->failure_) team->failure_ = std::move(thrown);
      has_task = false;
      --team->running_;
      team->has_ended_task_ = true;
      team->has_news_.notify_one();
    }
  }

  void send(const std::function<void()>& sent) {
    std::unique_lock lock(team->mutex_);
    call = &sent;
    sent_at = seconds_now();
    team->has_news_.notify_one();
    wakes.wait(lock, [&] { return call == nullptr || team->stops_; });
    if (std::exchange(call, nullptr) != nullptr) throw Stopped();
    take_share_of_threads();
    const std::exception_ptr thrown = std::exchange(error, nullptr);
    lock.unlock();
    if (thrown) std::rethrow_exception(thrown);
  }

  void throw_if_stopped() const {
    const std::scoped_lock lock(team->mutex_);
    if (team->stops_) throw Stopped();
  }

  [[nodiscard]] int spare_threads() const {
    const std::scoped_lock lock(team->mutex_);
    const auto is_busy = [](const Worker& worker) { return worker.has_task && worker.call == nullptr; };
    return std::max(1, team->threads_ - static_cast<int>(std::ranges::count_if(team->workers_, is_busy)));
  }

  void take_share_of_threads() const { set_threads(std::max(1, team->threads_ / team->running_)); }

  Workers* team;
  std::thread thread;
  std::condition_variable wakes;

  bool has_task = false;
  std::function<void()> task;
  long number_of_task = 0;

  const std::function<void()>* call = nullptr;  ///< that it waits for
  std::exception_ptr error;                     ///< what that call threw
  double sent_at = 0;
  double seconds_in_line = 0;
};

Workers::Workers() : threads_(threads()) {}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stops_ = true;
  }
  for (Worker& worker : workers_) worker.wakes.notify_one();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void Workers::start(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  const auto idle = std::ranges::find(workers_, false, &Worker::has_task);
  Worker& worker = idle != workers_.end() ? *idle : workers_.emplace_back(*this);
  if (!worker.thread.joinable()) worker.thread = std::thread(&Worker::run_tasks, &worker);
  worker.task = std::move(task);
  worker.has_task = true;
  worker.number_of_task = started_++;
  ++running_;
  worker.wakes.notify_one();
}

int Workers::running() const {
  const std::scoped_lock lock(mutex_);
  return running_;
}

/// If the tasks took turns, all would reach the same step together, and leave the model idle during its arithmetic.
Worker* Workers::first_in_line() {
  Worker* first = nullptr;
  for (Worker& worker : workers_) {
    if (worker.call != nullptr && (first == nullptr || worker.number_of_task < first->number_of_task)) first = &worker;
  }
  return first;
}

double Workers::serve() {
  constexpr std::chrono::milliseconds kBetweenInterrupts(50);
  allow_interrupt();
  const double start = seconds_now();
  std::unique_lock lock(mutex_);
  has_news_.wait_for(lock, kBetweenInterrupts, [&] { return has_ended_task_ || first_in_line() != nullptr; });
  const double now = seconds_now();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  Worker* const worker = first_in_line();
  if (std::exchange(has_ended_task_, false) || worker == nullptr) return now - start;

  worker->seconds_in_line += now - worker->sent_at;
  const Worker* const outer = std::exchange(served_worker, worker);
  std::optional<WithoutSpinning> beside_others;
  if (running_ > 1) beside_others.emplace();
  std::exception_ptr thrown;
  lock.unlock();
  try {
    (*worker->call)();
  } catch (...) {
    thrown = std::current_exception();
  }
  lock.lock();
  served_worker = outer;
  const bool has_thrown = thrown != nullptr;
  worker->error = std::move(thrown);
  worker->call = nullptr;
  worker->wakes.notify_one();
  // The exception may be Ctrl-C, so no other call is run until the task has shown whether it goes on.
  const auto has_answered = [&] { return worker->call != nullptr || !worker->has_task; };
  while (has_thrown && !has_news_.wait_for(lock, kBetweenInterrupts, has_answered)) {
    lock.unlock();
    allow_interrupt();
    lock.lock();
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return now - start;
}

bool is_worker_thread() { return this_worker != nullptr; }

void send_to_calling_thread(const std::function<void()>& call) { this_worker->send(call); }

std::thread::id working_thread() {
  return served_worker != nullptr ? served_worker->thread.get_id() : std::this_thread::get_id();
}

int spare_threads() { return served_worker != nullptr ? served_worker->spare_threads() : threads(); }

double seconds_of_own_work() { return seconds_now() - (this_worker != nullptr ? this_worker->seconds_in_line : 0); }

void allow_interrupt() {
  if (this_worker != nullptr) return this_worker->throw_if_stopped();
  if (auto* check = interrupt_check.load()) check();
}

}  // namespace incompat::detail

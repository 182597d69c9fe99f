/// A report may study several inputs at once, each on a worker's thread. A user's code need not be thread-safe, and may
/// depend on settings of the thread that called the report, as PyTorch's and Python's does. So workers send every call
/// of such code to that thread, which runs one at a time. It also serves as the lock on what the inputs share.
#pragma once

#include <functional>
#include <optional>
#include <thread>
#include <type_traits>

namespace incompat::detail {

[[nodiscard]] bool is_worker_thread();

/// Waits until the calling thread has run this, and passes on what it throws. Only a worker may call it.
void send_to_calling_thread(const std::function<void()>& call);

/// Returns call(), run on the thread that called the report. The caller must hold no lock.
template <class Call>
std::invoke_result_t<Call> on_calling_thread(const Call& call) {
  using Result = std::invoke_result_t<Call>;
  if (!is_worker_thread()) return call();
  if constexpr (std::is_void_v<Result>) {
    send_to_calling_thread(std::cref(call));
  } else {
    std::optional<Result> result;
    send_to_calling_thread([&] { result.emplace(call()); });
    return std::move(result).value();
  }
}

/// The thread whose work is running here: the worker's during a call that it sent, and else this one.
[[nodiscard]] std::thread::id working_thread();

/// The threads that a call may take for our own kernels. Each worker that is at its arithmetic keeps one.
[[nodiscard]] int spare_threads();

/// A clock in seconds that stands still while this thread waits for the calls of other workers to end.
[[nodiscard]] double seconds_of_own_work();

}  // namespace incompat::detail

#pragma once

#include <atomic>

namespace incompat::detail {

/// Set by a host that has its own way to be interrupted, such as Python. It throws to stop the work.
inline std::atomic<void (*)()> interrupt_check = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// Called between the steps of long arithmetic, outside parallel regions. On a worker's thread it throws once the run
/// has been stopped.
void allow_interrupt();

}  // namespace incompat::detail

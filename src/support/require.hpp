#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <utility>

#include "incompat/error.hpp"

namespace incompat::detail {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InvalidInput(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) refuse(message, std::forward<Args>(args)...);
}

/// Runs `action`, and puts the name of what it worked on before the message of any refusal.
template <class Action>
auto concerning(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const InvalidInput& error) {
    refuse("{}: {}", subject, error.what());
  }
}

}  // namespace incompat::detail

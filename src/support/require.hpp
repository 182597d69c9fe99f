/// How the library writes its errors. In a pattern, the first sentence is the cause and the rest is the remedy, and
/// [[name]] or [[name=value]] stands for an argument that the user can set:
///
///     require(fits, "it has shape {}, but the model takes {}. Pass [[layout=hwc]].", given, wanted);
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <utility>

#include "incompat/error.hpp"

namespace incompat::detail {

[[nodiscard]] Phrase phrase_from(fmt::string_view pattern, fmt::format_args values);
[[noreturn]] void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args values);

/// Formats a notice that names arguments.
template <class... Args>
[[nodiscard]] Phrase phrase(fmt::format_string<Args...> pattern, Args&&... values) {
  return phrase_from(pattern, fmt::make_format_args(values...));
}

template <class... Args>
[[noreturn]] void refuse(Fault fault, fmt::format_string<Args...> pattern, Args&&... values) {
  throw_error(fault, pattern, fmt::make_format_args(values...));
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> pattern, Args&&... values) {
  refuse(Fault::kArgument, pattern, std::forward<Args>(values)...);
}

template <class... Args>
void require(bool condition, fmt::format_string<Args...> pattern, Args&&... values) {
  if (!condition) refuse(pattern, std::forward<Args>(values)...);
}

/// Runs `action`, and puts the name of what it worked on before the cause of any refusal.
template <class Action>
auto concerning(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const InvalidInput& error) {
    throw error.after(subject + ": ");
  }
}

}  // namespace incompat::detail

/// What the reader and the writer of form files agree on.
#pragma once

#include <fmt/format.h>

#include "incompat/types.hpp"

namespace incompat::detail {

inline constexpr int kFormFormat = 2;

/// A derived form's sources are stored beside it, with this before their arrays' names.
[[nodiscard]] inline std::string prefix_of_source(Index position) { return fmt::format("source{}_", position); }

/// Each step of a derivation lengthens the names, so this bounds the steps, at about 100.
inline constexpr std::size_t kLongestFormKey = 820;

}  // namespace incompat::detail

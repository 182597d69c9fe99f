#pragma once

#include "incompat/options.hpp"

namespace incompat::detail {

/// The name in "name:option=value:option=value".
[[nodiscard]] std::string name_in(std::string_view text);

/// The value that a user's text gives to an option of this type. Its range is checked when it is set.
[[nodiscard]] OptionValue parse_value(std::string text, Option::Type type);

/// Parses N or RxC.
[[nodiscard]] std::optional<Grid> parse_grid(std::string_view text);

/// Splits comma-separated lists into their trimmed items.
[[nodiscard]] std::vector<std::string> items_in(const std::vector<std::string>& lists);

/// In a list of methods, metrics or scores, this word asks for an empty list.
inline constexpr std::string_view kNoName = "none";

/// Splits comma-separated lists of names, and drops `none`.
[[nodiscard]] std::vector<std::string> names_in(const std::vector<std::string>& lists);

/// Leaves an option out of a result's quoted settings, because it changes only how the result is computed.
[[nodiscard]] Option unquoted(Option option);

}  // namespace incompat::detail

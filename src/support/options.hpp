#pragma once

#include "incompat/options.hpp"

namespace incompat::detail {

/// The name in "name:option=value:option=value".
[[nodiscard]] std::string name_in(std::string_view text);

/// The value that a user's text gives to an option of this type. Its range is checked when it is set.
[[nodiscard]] OptionValue parse_value(std::string text, Option::Type type);

/// N or RxC.
[[nodiscard]] std::optional<Grid> parse_grid(std::string_view text);

/// The pieces of comma-separated lists.
[[nodiscard]] std::vector<std::string> items_in(const std::vector<std::string>& lists);

/// In a list of methods, metrics or scores, this stands for no name.
inline constexpr std::string_view kNoName = "none";

/// The names in such lists.
[[nodiscard]] std::vector<std::string> names_in(const std::vector<std::string>& lists);

/// The option, for one that says how a result is computed and not what it is.
[[nodiscard]] Option unquoted(Option option);

}  // namespace incompat::detail

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace incompat::detail {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

/// The number that the whole text spells, whatever the locale.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

/// A shape as NumPy prints it: "(3, 224, 224)".
[[nodiscard]] std::string shape_text(const std::vector<std::int64_t>& shape);

/// Makes a file name or a message valid UTF-8, by writing each invalid byte as \xE9.
[[nodiscard]] std::string as_utf8(std::string_view text);

[[nodiscard]] std::string base64(std::string_view bytes);

/// Text that stays text inside HTML or SVG, attributes included. What XML forbids becomes a question mark.
[[nodiscard]] std::string escape_markup(std::string_view text);

/// Text without the control characters that a terminal would obey.
[[nodiscard]] std::string printable(std::string_view text);

/// One word for a POSIX shell.
[[nodiscard]] std::string shell_word(std::string_view text);

}  // namespace incompat::detail

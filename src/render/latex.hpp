/// Users' text in a LaTeX document that loads no package.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace incompat::detail {

/// The LaTeX for each character, in UTF-8, that cannot stand for itself and has a command.
[[nodiscard]] const std::map<std::string, std::string>& latex_commands();

/// ASCII that prints the text. A character without a command is printed as its code, as in [U+4E2D].
[[nodiscard]] std::string latex_text(std::string_view text);

/// The text as one comment line, in ASCII.
[[nodiscard]] std::string latex_comment(std::string_view text);

}  // namespace incompat::detail

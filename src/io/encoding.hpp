/// How the bytes of a user's text file become text. The encoding is never guessed: it is UTF-8, or what the user names.
#pragma once

#include <string>
#include <string_view>

namespace incompat::detail {

/// Converts a file's bytes to UTF-8, with "\n" line ends and no byte-order mark. An empty `encoding` means UTF-8.
/// Refuses bytes that are not text in that encoding.
[[nodiscard]] std::string decode_text(std::string_view bytes, const std::string& encoding = {});

/// Refuses a name that `decode_text` does not know, so that a typing error shows before any file is read.
void require_known_encoding(const std::string& encoding);

}  // namespace incompat::detail

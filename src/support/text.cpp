#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <charconv>
#include <memory>

namespace incompat::detail {
namespace {

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc{} || end != std::to_address(text.end())) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::array<std::string_view, 6> kBlanks{" ", "\t", "\r", "\n", "\u00A0", "\u200B"};
  for (std::size_t before = text.size() + 1; text.size() < before;) {
    before = text.size();
    for (const auto blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::optional<double> parse_number(std::string_view text) { return parse_whole<double>(text); }

std::optional<std::int64_t> parse_integer(std::string_view text) { return parse_whole<std::int64_t>(text); }

std::string shape_text(const std::vector<std::int64_t>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string as_utf8(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string result;
  for (auto start = text.begin(); start != text.end();) {
    auto end = start;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(end, text.end()))) {
      result.append(start, end);
      start = end;
    } else {
      result += fmt::format("\\x{:02X}", static_cast<unsigned char>(*start++));
    }
  }
  return result;
}

std::string base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<std::string_view::const_iterator, 6, 8>>;
  std::string text(Digits(bytes.begin()), Digits(bytes.end()));
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

std::string escape_markup(std::string_view text) {
  std::string allowed = printable(text);
  // Besides the control characters, XML forbids these two, even as references.
  for (const std::string_view forbidden : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (auto at = allowed.find(forbidden); at != std::string::npos; at = allowed.find(forbidden, at)) {
      allowed.replace(at, forbidden.size(), "?");
    }
  }
  std::string result;
  for (const char letter : allowed) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result = as_utf8(text);
  std::ranges::replace_if(result, [](unsigned char letter) { return letter < 0x20 || letter == 0x7F; }, '?');
  // Valid UTF-8 has these bytes only as U+0080 to U+009F, U+2028 to U+202E and U+2066 to U+2069: more controls, line
  // separators, and the overrides that reverse the text after them.
  for (std::size_t at = 0; at < result.size(); ++at) {
    const std::string_view two = std::string_view(result).substr(at, 2);
    const std::string_view three = std::string_view(result).substr(at, 3);
    if (two >= "\xC2\x80" && two <= "\xC2\x9F") {
      result.replace(at, 2, "?");
    } else if ((three >= "\xE2\x80\xA8" && three <= "\xE2\x80\xAE") ||
               (three >= "\xE2\x81\xA6" && three <= "\xE2\x81\xA9")) {
      result.replace(at, 3, "?");
    }
  }
  return result;
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=:,./@%";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

}  // namespace incompat::detail

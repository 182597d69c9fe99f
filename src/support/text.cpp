#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <charconv>
#include <cstring>
#include <memory>

#include "incompat/types.hpp"

namespace incompat {

namespace detail {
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

/// From UTF-8 or UTF-16. Whatever is ill-formed becomes U+FFFD.
template <class Unit>
std::string to_utf8(std::basic_string_view<Unit> units) {
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

bool is_utf8(std::string_view text) { return to_utf8(text) == text; }

/// An odd last byte is dropped.
std::string from_utf16(std::string_view bytes, boost::endian::order order) {
  using Utf16 = boost::nowide::utf::utf_traits<char16_t>;
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  for (char16_t& unit : units) {
    unit = boost::endian::conditional_reverse<std::uint16_t>(unit, order, boost::endian::order::native);
  }
  // Boost would drop the character after half a surrogate pair, and that may be a comma or a line end.
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (Utf16::trail_length(units[i]) > 0 && !Utf16::is_trail(units[i + 1])) units[i] = u'\uFFFD';
  }
  return to_utf8<char16_t>(units);
}

/// Each byte is its own code point but for these 32, of which Boost's headers have no table. The five that are not
/// assigned stand for themselves, as they do on Windows, so that any bytes can be read.
std::string from_windows_1252(std::string_view bytes) {
  constexpr std::u16string_view kFrom128 = u"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";
  std::u16string units;
  for (const unsigned char byte : bytes) units += byte >= 0x80 && byte < 0xA0 ? kFrom128[byte - 0x80U] : byte;
  return to_utf8<char16_t>(units);
}

/// The one choice of a file's encoding. Stored files depend on it, so it neither changes nor grows.
std::string file_as_utf8(std::string_view bytes) {
  using boost::endian::order;
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes.substr(2), order::little);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes.substr(2), order::big);
  // Without a mark, UTF-16 shows by the zero bytes of its first Latin letters.
  if (bytes.size() >= 4 && bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0) return from_utf16(bytes, order::little);
  if (bytes.size() >= 4 && bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0) return from_utf16(bytes, order::big);
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return as_utf8(bytes);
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

std::string as_utf8(std::string_view text) { return is_utf8(text) ? std::string(text) : from_windows_1252(text); }

std::string decode_text(std::string_view bytes) {
  std::string text = file_as_utf8(bytes);
  if (text.ends_with('\x1A')) text.pop_back();  // the end-of-file mark of DOS
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text[size++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(size);
  return text;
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
  return result;
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=:,./@%";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

}  // namespace detail
}  // namespace incompat

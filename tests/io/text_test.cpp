#include "support/text.hpp"

#include "support.hpp"

namespace incompat::test {
namespace {

using detail::as_utf8;
using detail::base64;
using detail::decode_text;

std::string utf16_bytes(std::u16string_view units, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : units) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

std::string random_bytes(Random& random) {
  std::string bytes(random.below(24), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.below(256));
  return bytes;
}

TEST_CASE("a file's encoding and line ends do not change its text") {
  // The compiler encodes both sides, at each boundary between lengths of UTF-8 and UTF-16.
  const std::vector<std::pair<std::string, std::u16string>> pieces{
      {"a", u"a"},           {"\x7F", u"\x7F"},     {"\u0080", u"\u0080"},         {"\u07FF", u"\u07FF"},
      {"\u0800", u"\u0800"}, {"\uD7FF", u"\uD7FF"}, {"\uE000", u"\uE000"},         {"\uFFFD", u"\uFFFD"},
      {"\uFFFF", u"\uFFFF"}, {"\n,", u"\r\n,"},     {"\U00010000", u"\U00010000"}, {"\U0010FFFF", u"\U0010FFFF"},
      {"\n,", u"\r,"}};
  Random random(1, 0);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = "id";
    std::u16string units = u"id";
    for (auto count = random.below(12); count > 0; --count) {
      const auto& piece = pieces[random.below(std::ssize(pieces))];
      text += piece.first;
      units += piece.second;
    }
    CHECK(decode_text(text) == text);
    CHECK(decode_text("\uFEFF\uFEFF" + text + "\x1A") == text);
    for (const bool big_endian : {false, true}) {
      CHECK(decode_text(utf16_bytes(units, big_endian)) == text);
      CHECK(decode_text(utf16_bytes(u"\uFEFF" + units, big_endian)) == text);
    }
  }
}

TEST_CASE("damaged UTF-16 loses only what is damaged") {
  const std::u16string units{0xFEFF, 0xD83D, u',', 0xDE00, u',', 0xD83D, 0xD83D, 0xDE00, 0xD83D};
  for (const bool big_endian : {false, true}) {
    CHECK(decode_text(utf16_bytes(units, big_endian)) == "\uFFFD,\uFFFD,\uFFFD\U0001F600\uFFFD");
    CHECK(decode_text(utf16_bytes(u"\uFEFFab", big_endian) + "c") == "ab");
  }
  CHECK(decode_text("\xFF\xFE").empty());
}

TEST_CASE("what is not UTF-8 is Windows-1252") {
  CHECK(as_utf8("caf\xE9 \x80 \x93x\x94 \x9F") == "café € “x” Ÿ");
  CHECK(as_utf8("\x81\x8D\x8F\x90\x9D") == "\u0081\u008D\u008F\u0090\u009D");  // unassigned
  CHECK(as_utf8("\xC0\xAF") == "À¯");                                          // overlong
  CHECK(as_utf8("\xED\xA0\x80") == "í\u00A0€");                                // a surrogate
  CHECK(as_utf8("\xF4\x90\x80\x80") == "ô\u0090€€");                           // past U+10FFFF
  CHECK(as_utf8("é\xC3") == "Ã©Ã");                                            // cut off
}

TEST_CASE("any bytes become UTF-8") {
  Random random(2, 0);
  for (int trial = 0; trial < 2000; ++trial) {
    for (const char* mark : {"", "\xFF\xFE", "\xFE\xFF"}) {
      const std::string text = decode_text(mark + random_bytes(random));
      CHECK(as_utf8(text) == text);
      CHECK(text.find('\r') == std::string::npos);
    }
  }
}

TEST_CASE("base64 is that of RFC 4648") {
  const std::array expected{"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
  for (std::size_t size = 0; size < expected.size(); ++size) {
    CHECK(base64(std::string_view("foobar", size)) == expected.at(size));
  }
  CHECK(base64("\xFB\xFF\xFE") == "+//+");
  Random random(3, 0);
  for (int trial = 0; trial < 500; ++trial) {
    const std::string bytes = random_bytes(random);
    const std::size_t cut = bytes.size() / 6 * 3;
    CHECK(base64(bytes).size() == (bytes.size() + 2) / 3 * 4);
    CHECK(base64(bytes) == base64(bytes.substr(0, cut)) + base64(bytes.substr(cut)));
  }
}

}  // namespace
}  // namespace incompat::test

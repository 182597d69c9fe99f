#include "support/text.hpp"

#include "io/encoding.hpp"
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
      CHECK(decode_text(utf16_bytes(units, big_endian), big_endian ? "utf-16be" : "UTF-16-LE") == text);
      CHECK(decode_text(utf16_bytes(u"\uFEFF" + units, big_endian), "utf-16") == text);
    }
  }
}

TEST_CASE("a named code page is converted, whatever the text's length") {
  CHECK(decode_text("caf\xE9 \x80 \x93x\x94 \x9F", "cp1252") == "café € “x” Ÿ");
  CHECK(decode_text("\x93\xFA\x96\x7B", "shift_jis") == "日本");
  CHECK(decode_text("ab", "cp1258") == "ab");  // whose last letter waits for an accent
  CHECK(decode_text("", "cp1252").empty());
  std::string expected = "a";
  while (expected.size() < 20'000) expected += "é";
  CHECK(decode_text("a" + std::string(expected.size() / 2, '\xE9'), "latin-1") == expected);
}

TEST_CASE("text that does not decode is refused by its line, and nothing is guessed") {
  // These are Latin-1, an overlong form, a surrogate, and a letter that is cut off.
  for (const std::string bytes : {"caf\xE9,", "\xC0\xAF", "\xED\xA0\x80", "é\xC3"}) {
    CHECK_REFUSED(decode_text("a\r\nb\r\n" + bytes), "line 3");
  }
  for (const bool big_endian : {false, true}) {
    CHECK_REFUSED(decode_text(utf16_bytes(u"a,b", big_endian)), "--encoding utf-16");
    CHECK_REFUSED(decode_text(utf16_bytes(u"\uFEFFa,b", big_endian)), "--encoding utf-16");
    CHECK_REFUSED(decode_text(utf16_bytes(u"\uFEFFa,b", big_endian), "latin-1"), "a zero byte");
    CHECK_REFUSED(decode_text(utf16_bytes(u"a,b", big_endian), "utf-16"), "--encoding utf-16le");
  }
  CHECK_REFUSED(decode_text("\uFEFF1,2", "cp1252"), "byte-order mark of UTF-8");
  CHECK_REFUSED(decode_text("a", "klingon"), "not a known encoding");
  CHECK_REFUSED(decode_text("a", "ascii//IGNORE"), "not a known encoding");
}

TEST_CASE("a name keeps its valid letters, and shows each other byte as an escape") {
  CHECK(as_utf8("é€\U0001F600") == "é€\U0001F600");
  CHECK(as_utf8("caf\xE9.png") == R"(caf\xE9.png)");
  CHECK(as_utf8("\xC0\xAF\xED\xA0\x80é\xC3") == R"(\xC0\xAF\xED\xA0\x80é\xC3)");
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

#include "io/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>

#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// Python spells a few common encodings in ways that iconv does not know, such as latin-1 and utf-16-le.
std::string iconv_name(const std::string& encoding) {
  static const std::map<std::string, std::string> by_letters{
      {"", "UTF-8"},           {"utf8", "UTF-8"},       {"utf8sig", "UTF-8"},    {"utf16", "UTF-16"},
      {"utf16le", "UTF-16LE"}, {"utf16be", "UTF-16BE"}, {"latin1", "ISO-8859-1"}};
  std::string letters = lower(encoding);
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
  return by_letters.contains(letters) ? by_letters.at(letters) : encoding;
}

using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)>;

Converter converter_from(const std::string& name) {
  // A suffix such as //IGNORE would make iconv drop bytes without a word.
  iconv_t opened = name.find('/') == std::string::npos ? iconv_open("UTF-8", name.c_str()) : nullptr;
  require(opened != nullptr && reinterpret_cast<std::intptr_t>(opened) != -1,
          "'{}' is not a known encoding. Give [[encoding]] a name such as utf-8, utf-16, cp1252, latin-1 or shift_jis.",
          printable(name));
  return {opened, iconv_close};
}

/// Appends the bytes to `text` as UTF-8. Returns false if it had to stop at bytes that have no meaning.
bool convert_bytes(const Converter& converter, std::string_view bytes, std::string& text) {
  char* input = const_cast<char*>(bytes.data());  // NOLINT(*-const-cast): iconv only reads them
  std::size_t input_left = bytes.size();
  std::array<char, 4096> buffer{};
  // The last call has no input, and gives out a letter that was held back in case an accent followed it.
  for (bool is_last = false; !is_last;) {
    is_last = input_left == 0;
    char* output = buffer.data();
    std::size_t output_left = buffer.size();
    const std::size_t status = iconv(converter.get(), is_last ? nullptr : &input, &input_left, &output, &output_left);
    const bool has_failed = status == SIZE_MAX && errno != E2BIG;
    text.append(buffer.data(), output);
    if (has_failed) return false;
  }
  return true;
}

void unify_line_ends(std::string& text) {
  if (text.ends_with('\x1A')) text.pop_back();  // the end-of-file mark of DOS
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text[size++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(size);
}

}  // namespace

void require_known_encoding(const std::string& encoding) { converter_from(iconv_name(encoding)); }

std::string decode_text(std::string_view bytes, const std::string& encoding) {
  const std::string name = iconv_name(encoding);
  const Converter converter = converter_from(name);
  // Either of these two would convert without an error, to the wrong text.
  require(name == "UTF-8" || !bytes.starts_with(kUtf8Mark),
          "it starts with the byte-order mark of UTF-8, so it is not {} text. Leave [[encoding]] out, or save all the "
          "text files in one encoding.",
          name);
  require(name != "UTF-16" || bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"),
          "it does not start with a byte-order mark of UTF-16. If it is UTF-16, pass [[encoding=utf-16le]] or "
          "[[encoding=utf-16be]], and otherwise save all the text files in one encoding.");

  std::string text;
  const bool is_whole = convert_bytes(converter, bytes, text);
  unify_line_ends(text);
  // UTF-16 without a mark is valid UTF-8, but full of zero bytes, which no text has.
  const std::size_t zero = text.find('\0');
  if (!is_whole || zero != std::string::npos) {
    refuse(
        "it is not {} text, since line {} holds {}. Save it as UTF-8, or name its encoding, as in [[encoding=cp1252]] "
        "or [[encoding=utf-16]].",
        name, 1 + std::ranges::count(std::string_view(text).substr(0, zero), '\n'),
        zero != std::string::npos ? "a zero byte" : "a byte that is not valid there");
  }
  while (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  return text;
}

}  // namespace incompat::detail

#include "incompat/error.hpp"

#include <algorithm>

#include "support/require.hpp"

namespace incompat {
namespace {

std::string joined(const Phrase& cause, const Phrase& remedy, Spelling spelling) {
  const std::string advice = remedy.text(spelling);
  return advice.empty() ? cause.text(spelling) : cause.text(spelling) + " " + advice;
}

}  // namespace

std::string as_flag(const Argument& argument) {
  std::string flag = "--" + argument.name;
  std::ranges::replace(flag, '_', '-');
  return argument.value.empty() ? flag : flag + " " + argument.value;
}

Phrase& Phrase::operator+=(const Phrase& more) {
  parts_.insert(parts_.end(), more.parts_.begin(), more.parts_.end());
  return *this;
}

std::string Phrase::text(Spelling spelling) const {
  std::string result;
  for (const auto& part : parts_) {
    const auto* argument = std::get_if<Argument>(&part);
    result += argument != nullptr ? spelling(*argument) : std::get<std::string>(part);
  }
  return result;
}

std::vector<Argument> Phrase::arguments() const {
  std::vector<Argument> result;
  for (const auto& part : parts_) {
    if (const auto* argument = std::get_if<Argument>(&part)) result.push_back(*argument);
  }
  return result;
}

InvalidInput::InvalidInput(const std::string& message) : InvalidInput(Phrase(message), Phrase()) {}

InvalidInput::InvalidInput(Phrase cause, Phrase remedy, Fault fault)
    : std::runtime_error(joined(cause, remedy, as_flag)),
      details_(std::make_shared<const Details>(Details{std::move(cause), std::move(remedy), fault})) {}

std::string InvalidInput::message(Spelling spelling) const { return joined(cause(), remedy(), spelling); }

InvalidInput InvalidInput::after(const std::string& words) const {
  Phrase longer(words);
  longer += cause();
  return {std::move(longer), remedy(), fault()};
}

std::string Notice::line() const { return severity == Severity::kWarning ? "Warning: " + text : text; }

namespace detail {
namespace {

/// Formats a stretch of a message's pattern. Marks are looked for in the pattern alone, so that nothing in a file's
/// name or a user's text can pass for one.
Phrase phrase_between(std::string_view pattern, fmt::format_args values, std::size_t begin, std::size_t end) {
  // Values are numbered from the pattern's start, so a stretch is formatted along with all that comes before it.
  const auto filled = [&](std::size_t from, std::size_t to) {
    return fmt::vformat(pattern.substr(0, to), values).substr(fmt::vformat(pattern.substr(0, from), values).size());
  };
  Phrase result;
  for (std::size_t open = pattern.find("[[", begin); open < end; open = pattern.find("[[", begin)) {
    const std::size_t close = pattern.find("]]", open);
    const std::size_t equals = std::min(pattern.find('=', open), close);
    result += Phrase(filled(begin, open));
    result += Phrase(Argument{filled(open + 2, equals), equals < close ? filled(equals + 1, close) : ""});
    begin = close + 2;
  }
  result += Phrase(filled(begin, end));
  return result;
}

}  // namespace

Phrase phrase_from(fmt::string_view pattern, fmt::format_args values) {
  return phrase_between({pattern.data(), pattern.size()}, values, 0, pattern.size());
}

void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args values) {
  const std::string_view text(pattern.data(), pattern.size());
  const std::size_t stop = text.find(". ");
  if (stop == std::string_view::npos) throw InvalidInput(phrase_from(pattern, values), Phrase(), fault);
  throw InvalidInput(phrase_between(text, values, 0, stop + 1), phrase_between(text, values, stop + 2, text.size()),
                     fault);
}

}  // namespace detail
}  // namespace incompat

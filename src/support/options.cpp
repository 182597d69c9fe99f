#include "support/options.hpp"

#include <cmath>

#include "support/limits.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

std::vector<std::string> words_of(const std::string& fallback) {
  return parse_number(fallback) ? std::vector<std::string>{} : std::vector{fallback};
}

std::string accepted_by(const Option& option) {
  std::vector<std::string> kinds = option.words;
  if (option.low <= option.high) {
    kinds.push_back(fmt::format("a {}number from {} to {}", option.whole ? "whole " : "", option.low, option.high));
  }
  return fmt::format("{}", fmt::join(kinds, " or "));
}

bool takes(const Option& option, const std::string& value) {
  if (option.any_text || std::ranges::find(option.words, value) != option.words.end()) return true;
  const auto number = parse_number(value);
  return number && *number >= option.low && *number <= option.high && (!option.whole || *number == std::floor(*number));
}

}  // namespace

Option count_option(std::string name, std::string fallback, std::string help, double low) {
  Option option = number_option(std::move(name), std::move(fallback), std::move(help), low, limits::kDraws);
  option.whole = true;
  return option;
}

Option number_option(std::string name, std::string fallback, std::string help, double low, double high) {
  std::vector<std::string> words = words_of(fallback);
  return {std::move(name), std::move(fallback), std::move(help), std::move(words), low, high};
}

Option word_option(std::string name, std::vector<std::string> words, std::string help) {
  std::string first = words.front();
  return {std::move(name), std::move(first), std::move(help), std::move(words)};
}

Option text_option(std::string name, std::string fallback, std::string help) {
  return {.name = std::move(name), .fallback = std::move(fallback), .help = std::move(help), .any_text = true};
}

std::string name_in(std::string_view text) { return std::string(trim(text.substr(0, text.find(':')))); }

Options::Options(std::string_view text, const std::vector<Option>& table) : name_(name_in(text)) {
  std::vector<std::string> names;
  for (const Option& option : table) {
    values_[option.name] = option.fallback;
    names.push_back(option.name);
  }
  const std::string valid =
      names.empty() ? "It takes none." : fmt::format("Write NAME=VALUE with one of: {}.", fmt::join(names, ", "));
  const std::vector<std::string> pieces = split(text, ':');
  const Option* last = nullptr;
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::size_t equals = pieces[i].find('=');
    if (equals == std::string::npos && last != nullptr && last->any_text) {
      values_[last->name] += ":" + pieces[i];  // a colon inside a path
      continue;
    }
    const std::string key(trim(pieces[i].substr(0, equals)));
    const auto option = std::ranges::find(table, key, &Option::name);
    require(equals != std::string::npos && option != table.end(), "{} has no option '{}'. {}", name_, pieces[i], valid);
    const std::string value(trim(pieces[i].substr(equals + 1)));
    require(takes(*option, value), "{}: {} is '{}'. It must be {}.", name_, key, value, accepted_by(*option));
    values_[key] = value;
    last = &*option;
  }
}

double Options::number(const std::string& option) const {
  const auto value = parse_number(text(option));
  if (!value) refuse("{}: {} must be a number here, and not '{}'.", name_, option, text(option));
  return *value;
}

std::int64_t Options::count(const std::string& option) const { return static_cast<std::int64_t>(number(option)); }

std::string describe(const Described& about) {
  std::string text = fmt::format("  {:<22}{}\n", about.name, about.summary);
  for (const Option& option : about.options) {
    const std::string values = option.words.size() > 1 && option.low > option.high
                                   ? fmt::format("{}", fmt::join(option.words, "|"))
                                   : option.fallback;
    text += fmt::format("      {:<33} {}\n", fmt::format(":{}={}", option.name, values), option.help);
  }
  return text;
}

}  // namespace incompat::detail

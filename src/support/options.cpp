#include "support/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

using Type = Option::Type;

bool is_numeric(Type type) { return type == Type::kCount || type == Type::kNumber; }

/// A path or a layer's name may hold a colon, which then starts no other option.
bool is_free_text(Type type) { return type == Type::kText || type == Type::kFile || type == Type::kReference; }

bool takes(const Option& option, const OptionValue& value) {
  if (is_free_text(option.type) || std::ranges::find(option.words, value.text) != option.words.end()) return true;
  if (option.type == Type::kGrid) return value.meaning.has_value();
  if (!is_numeric(option.type) || !value.number) return false;
  const double number = *value.number;
  return number >= option.low && number <= option.high &&
         (option.type == Type::kNumber || number == std::floor(number));
}

std::string accepted_by(const Option& option) {
  std::vector<std::string> kinds = option.words;
  if (option.type == Type::kGrid) kinds.emplace_back("N or RxC, in positive whole numbers");
  if (is_numeric(option.type)) {
    kinds.push_back(
        fmt::format("a {}number from {} to {}", option.type == Type::kCount ? "whole " : "", option.low, option.high));
  }
  return fmt::format("{}", fmt::join(kinds, " or "));
}

const Option& option_named(const std::string& name, const Options& options) {
  const auto found = std::ranges::find(options.table(), name, &Option::name);
  if (found != options.table().end()) return *found;
  std::vector<std::string> names;
  for (const Option& option : options.table()) names.push_back(option.name);
  require(!names.empty(), "{} has no option '{}'. It takes none.", options.name(), name);
  refuse("{} has no option '{}'. Write NAME=VALUE with one of: {}.", options.name(), name, fmt::join(names, ", "));
}

}  // namespace

OptionValue::OptionValue(double value) : number(value) {
  // The longest double without an exponent has 309 digits before the point, or 324 after it.
  std::array<char, 350> digits{};
  char* const first = digits.data();
  text.assign(first, std::to_chars(first, first + digits.size(), value, std::chars_format::fixed).ptr);
}

Option count_option(std::string name, OptionValue fallback, std::string help, double low) {
  Option option = number_option(std::move(name), std::move(fallback), std::move(help), low, limits::kDraws);
  option.type = Type::kCount;
  return option;
}

Option number_option(std::string name, OptionValue fallback, std::string help, double low, double high) {
  std::vector<std::string> words;
  if (!fallback.number) words.push_back(fallback.text);
  return {std::move(name), Type::kNumber, std::move(fallback), std::move(help), std::move(words), low, high};
}

Option word_option(std::string name, std::vector<std::string> words, std::string help) {
  require(!words.empty(), "the option {} has no words. List its default first.", name);
  std::string first = words.front();
  return {std::move(name), Type::kWord, std::move(first), std::move(help), std::move(words)};
}

Option text_option(std::string name, std::string fallback, std::string help, Type type) {
  return {std::move(name), type, fallback, std::move(help), {std::move(fallback)}};
}

Options Options::defaults(std::string name, std::vector<Option> table) {
  Options options("", std::move(table));
  options.name_ = std::move(name);
  return options;
}

Options::Options(std::string_view text, std::vector<Option> table) : name_(name_in(text)), table_(std::move(table)) {
  for (const Option& option : table_) values_.emplace(option.name, option.fallback);
  const std::vector<std::string> pieces = split(text, ':');
  const Option* last = nullptr;
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::size_t equals = pieces[i].find('=');
    if (equals == std::string::npos && last != nullptr && is_free_text(last->type)) {
      values_.at(last->name).text += ":" + pieces[i];
      continue;
    }
    last = &option_named(std::string(trim(pieces[i].substr(0, equals))), *this);
    require(equals != std::string::npos, "{0}: {1} has no value. Write {1}=VALUE.", name_, last->name);
    set(last->name, parse_value(std::string(trim(pieces[i].substr(equals + 1))), last->type));
    named_.insert(last->name);
  }
}

const OptionValue& Options::value(const std::string& option) const {
  return values_.at(option_named(option, *this).name);
}

double Options::number(const std::string& option) const {
  const OptionValue& found = value(option);
  if (!found.number) refuse("{}: {} must be a number here, and not '{}'.", name_, option, found.text);
  return *found.number;
}

Index Options::count(const std::string& option) const { return static_cast<Index>(number(option)); }

Grid Options::grid(const std::string& option) const {
  const auto* found = std::any_cast<Grid>(&value(option).meaning);
  if (found == nullptr) refuse("{}: {} must be a grid here, and not '{}'.", name_, option, text(option));
  return *found;
}

void Options::set(const std::string& option, OptionValue value) {
  const Option& declared = option_named(option, *this);
  if (!takes(declared, value))
    refuse("{}: {} is '{}'. It must be {}.", name_, option, value.text, accepted_by(declared));
  values_.at(option) = std::move(value);
}

void Options::settle(const std::string& option, OptionValue value) {
  if (is(option, "auto")) values_.at(option) = std::move(value);
}

Settings Options::settings() const {
  Settings result;
  for (const auto& [name, value] : values_) result[name] = value.text;
  return result;
}

Settings Options::quoted() const {
  const auto is_used = [&](const std::string& option) { return !is(option, "off"); };
  Settings result;
  for (const Option& option : table_) {
    const bool is_changed = !is(option.name, option.fallback.text);
    const bool wanted =
        option.quoted == Option::Quoted::kAlways || (option.quoted == Option::Quoted::kIfChanged && is_changed);
    if (wanted && is_used(option.name) && std::ranges::none_of(option.replaced_by, is_used)) {
      result[option.name] = text(option.name);
    }
  }
  return result;
}

namespace detail {

std::string name_in(std::string_view text) { return std::string(trim(text.substr(0, text.find(':')))); }

OptionValue parse_value(std::string text, Option::Type type) {
  OptionValue value(std::move(text));
  if (is_numeric(type)) value.number = parse_number(value.text);
  if (type == Type::kGrid) {
    if (const auto grid = parse_grid(value.text)) value.meaning = *grid;
  }
  return value;
}

std::optional<Grid> parse_grid(std::string_view text) {
  const std::vector<std::string> sides = split(lower(text), 'x');
  const Grid grid{parse_integer(sides.front()).value_or(0), parse_integer(sides.back()).value_or(0)};
  if (sides.size() > 2 || grid.rows <= 0 || grid.columns <= 0) return std::nullopt;
  return grid;
}

std::vector<std::string> items_in(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string& item : split(list, ',')) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
  }
  return items;
}

std::vector<std::string> names_in(const std::vector<std::string>& lists) {
  std::vector<std::string> names = items_in(lists);
  std::erase(names, kNoName);
  return names;
}

Option unquoted(Option option) {
  option.quoted = Option::Quoted::kNever;
  return option;
}

}  // namespace detail
}  // namespace incompat

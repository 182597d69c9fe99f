#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/require.hpp"

namespace incompat::detail {

/// One option of a method, metric or score. Its values are checked when they are parsed, before any work is done.
struct Option {
  std::string name;
  std::string fallback;  ///< "auto" where it depends on the run
  std::string help;
  std::vector<std::string> words{};  ///< that it takes, besides any numbers
  double low = 1;                    ///< with `high`, the numbers that it takes; none by default
  double high = 0;
  bool whole = false;
  bool any_text = false;
};

[[nodiscard]] Option count_option(std::string name, std::string fallback, std::string help, double low = 1);
[[nodiscard]] Option number_option(std::string name, std::string fallback, std::string help, double low, double high);

/// The first word is the default.
[[nodiscard]] Option word_option(std::string name, std::vector<std::string> words, std::string help);
[[nodiscard]] Option text_option(std::string name, std::string fallback, std::string help);

/// The name in "name:option=value:option=value".
[[nodiscard]] std::string name_in(std::string_view text);

/// The options in such a text, with defaults for the rest.
class Options {
 public:
  Options(std::string_view text, const std::vector<Option>& table);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& text(const std::string& option) const { return values_.at(option); }
  [[nodiscard]] bool is(const std::string& option, std::string_view word) const { return text(option) == word; }
  [[nodiscard]] double number(const std::string& option) const;
  [[nodiscard]] std::int64_t count(const std::string& option) const;

  /// Settles an option that is still "auto", so that the value used is recorded.
  template <class Value>
  void settle(const std::string& option, const Value& value) {
    if (is(option, "auto")) values_[option] = fmt::format("{}", value);
  }

  [[nodiscard]] const std::map<std::string, std::string>& values() const { return values_; }

 private:
  std::string name_;
  std::map<std::string, std::string> values_;
};

/// What a registry knows of each entry for --help and for errors.
struct Described {
  std::string name;
  std::string summary;
  std::vector<Option> options;
};

template <class Entry>
[[nodiscard]] const Entry* find_entry(const std::vector<Entry>& registry, std::string_view text) {
  const auto found = std::ranges::find(registry, name_in(text), [](const Entry& entry) { return entry.about.name; });
  return found == registry.end() ? nullptr : &*found;
}

template <class Entry>
[[nodiscard]] std::string names_of(const std::vector<Entry>& registry) {
  std::vector<std::string> names;
  names.reserve(registry.size());
  for (const Entry& entry : registry) names.push_back(entry.about.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

template <class Entry>
[[nodiscard]] const Entry& entry_for(const std::vector<Entry>& registry, std::string_view text, std::string_view kind) {
  const Entry* entry = find_entry(registry, text);
  if (entry == nullptr) refuse("'{}' is not a {}. Use one of: {}.", name_in(text), kind, names_of(registry));
  return *entry;
}

/// The entry and its options, as --help shows them.
[[nodiscard]] std::string describe(const Described& about);

}  // namespace incompat::detail

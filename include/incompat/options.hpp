/// The options of a method, metric or score. An entry declares each with its type, default and range. A user's text,
/// such as "hsic:samples=200", is checked against those once, before any work is done, and the entry reads typed
/// values.
///
///     const std::vector<Option> table{count_option("samples", 80, "noisy copies"),
///                                     word_option("scale", {"range", "absolute"}, "of the noise")};
///     const Options options("smoothgrad:samples=20", table);
///     options.count("samples");      // 20
///     options.is("scale", "range");  // true, by default
#pragma once

#include <any>
#include <concepts>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "incompat/types.hpp"

namespace incompat {

/// The options that were used, defaults included, by name.
using Settings = std::map<std::string, std::string>;

/// A number or a word. By custom "auto" leaves the choice to the run, and "off" does without.
struct OptionValue {
  // NOLINTBEGIN(google-explicit-constructor): defaults are written as plain numbers and words
  OptionValue(std::string word) : text(std::move(word)) {}
  OptionValue(const char* word) : text(word) {}
  OptionValue(double value);
  template <std::integral Whole>
  OptionValue(Whole value) : text(std::to_string(value)), number(static_cast<double>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;  ///< as it was typed, which is how a report shows it
  std::optional<double> number{};
  std::any meaning{};  ///< a Grid or a Reference, for options of those types
};

/// Cells over an input's plane.
struct Grid {
  Index rows = 1;
  Index columns = 1;
};

struct Option {
  enum class Type : std::uint8_t {
    kCount,
    kNumber,
    kWord,
    kText,
    kFile,       ///< a path; the file's content is part of a run's identity
    kGrid,       ///< N or RxC
    kReference,  ///< a method or a file: see Reference
  };

  /// Whether a finding quotes the option among the settings that it holds for.
  enum class Quoted : std::uint8_t { kAlways, kIfChanged, kNever };

  std::string name;
  Type type = Type::kWord;
  OptionValue fallback = "auto";
  std::string help{};
  std::vector<std::string> words{};  ///< the words that it takes, besides the values of its type
  double low = 0;                    ///< with `high`, the range of a count or a number
  double high = 0;
  Quoted quoted = Quoted::kAlways;
  std::vector<std::string> replaced_by{};  ///< options that take its place unless they are "off"
};

[[nodiscard]] Option count_option(std::string name, OptionValue fallback, std::string help, double low = 1);
[[nodiscard]] Option number_option(std::string name, OptionValue fallback, std::string help, double low, double high);

/// The first word is the default.
[[nodiscard]] Option word_option(std::string name, std::vector<std::string> words, std::string help);

/// An option of one of the types that are written as free text. Its default is a word.
[[nodiscard]] Option text_option(std::string name, std::string fallback, std::string help,
                                 Option::Type type = Option::Type::kText);

/// The values of one entry's options.
class Options {
 public:
  /// Gives every option its default.
  [[nodiscard]] static Options defaults(std::string name, std::vector<Option> table);

  /// Parses "name:option=value:option=value". The options that it does not name get their defaults.
  Options(std::string_view text, std::vector<Option> table);

  /// The entry's name, which keys its random stream.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Option>& table() const { return table_; }
  [[nodiscard]] bool has(const std::string& option) const { return values_.contains(option); }

  /// Whether the user's text gave it its value.
  [[nodiscard]] bool is_named(const std::string& option) const { return named_.contains(option); }

  [[nodiscard]] const OptionValue& value(const std::string& option) const;
  [[nodiscard]] const std::string& text(const std::string& option) const { return value(option).text; }
  [[nodiscard]] bool is(const std::string& option, std::string_view word) const { return text(option) == word; }
  [[nodiscard]] double number(const std::string& option) const;
  [[nodiscard]] Index count(const std::string& option) const;
  [[nodiscard]] Grid grid(const std::string& option) const;

  /// Refuses a value that the option does not take.
  void set(const std::string& option, OptionValue value);

  /// Gives a value to an option that is still "auto", so that the report records what was used.
  void settle(const std::string& option, OptionValue value);

  [[nodiscard]] Settings settings() const;

  /// Returns the settings that a finding quotes.
  [[nodiscard]] Settings quoted() const;

 private:
  std::string name_;
  std::vector<Option> table_;
  std::map<std::string, OptionValue> values_;
  std::set<std::string> named_;
};

}  // namespace incompat

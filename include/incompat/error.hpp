/// Errors and notices. An error keeps its cause and its remedy apart, and the arguments that they name as data, so that
/// each interface can spell those in its own way.
///
///     try {
///       const Input input = read_input("cat.npy", *model);
///     } catch (const InvalidInput& error) {
///       std::cerr << error.what();  // "cat.npy: it has shape (224, 224, 3), but ... Pass --layout hwc."
///       for (const Argument& argument : error.remedy().arguments()) offer(argument.name, argument.value);
///     }
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace incompat {

/// Something that the user can set, such as `max_samples`.
struct Argument {
  std::string name;
  std::string value{};  ///< the value to give it; empty when the message suggests none
};

/// How an interface writes an argument for its users.
using Spelling = std::string (*)(const Argument&);

/// Spells an argument as the tool does: "--max-samples", or "--layout hwc".
[[nodiscard]] std::string as_flag(const Argument& argument);

/// A text whose arguments are kept as data, until an interface spells them.
class Phrase {
 public:
  Phrase() = default;
  explicit Phrase(std::string words) : parts_{std::move(words)} {}
  explicit Phrase(Argument argument) : parts_{std::move(argument)} {}

  Phrase& operator+=(const Phrase& more);

  [[nodiscard]] std::string text(Spelling spelling = as_flag) const;
  [[nodiscard]] std::vector<Argument> arguments() const;

 private:
  std::vector<std::variant<std::string, Argument>> parts_;
};

/// Where the trouble lies, for callers that treat some kinds apart.
enum class Fault : std::uint8_t {
  kArgument,    ///< something that the caller gave is wrong
  kModel,       ///< the model itself raised an error
  kOutOfReach,  ///< a file does not exist, or may not be read
};

/// Something the caller gave cannot be used. `what()` is the cause and then the remedy, with the tool's flags.
class InvalidInput : public std::runtime_error {
 public:
  explicit InvalidInput(const std::string& message);
  explicit InvalidInput(const char* message) : InvalidInput(std::string(message)) {}
  InvalidInput(Phrase cause, Phrase remedy, Fault fault = Fault::kArgument);

  [[nodiscard]] const Phrase& cause() const { return details_->cause; }
  [[nodiscard]] const Phrase& remedy() const { return details_->remedy; }  ///< empty when the cause says it all
  [[nodiscard]] Fault fault() const { return details_->fault; }

  /// Returns the cause and then the remedy.
  [[nodiscard]] std::string message(Spelling spelling) const;

  /// Returns a copy of this error, with some words before its cause.
  [[nodiscard]] InvalidInput after(const std::string& words) const;

 private:
  struct Details {
    Phrase cause;
    Phrase remedy;
    Fault fault;
  };

  // The details are shared, since copying an exception must not throw.
  std::shared_ptr<const Details> details_;
};

enum class Severity : std::uint8_t {
  kNote,     ///< says how something was treated
  kWarning,  ///< says why a result may be wrong
};

/// What the user should know about work that went on regardless.
struct Notice {
  Severity severity = Severity::kNote;
  std::string text;

  /// Returns the text, after "Warning: " if it is one.
  [[nodiscard]] std::string line() const;

  bool operator==(const Notice&) const = default;
};

}  // namespace incompat

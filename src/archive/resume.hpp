/// Deciding whether stored results can stand for an input of this run.
#pragma once

#include <set>

#include "archive/record.hpp"
#include "incompat/study/options.hpp"

namespace incompat::detail {

/// The folder's results came from another model. That ends the run, where other errors fail one input.
class Outdated : public InvalidInput {
 public:
  explicit Outdated(const InvalidInput& error) : InvalidInput(error) {}
};

/// Whether the record is an undamaged result on this input's game, with these maps or with others. The model is not
/// run.
[[nodiscard]] bool is_of_game(const RecordFiles& files, const Example& example, const InputKeys& keys,
                              const Probe& probe);

class Checker {
 public:
  /// With `overwrite`, whatever does not pass is simply made again.
  Checker(const Request& request, const ReportOptions& options);

  [[nodiscard]] bool has_functions() const { return !functions_.empty(); }

  /// Repeats a record's spot checks. Throws Outdated if the outputs differ, and returns false if they cannot be
  /// checked.
  [[nodiscard]] bool has_same_model(const Record& record, Probe& probe);

  /// Returns the user's functions whose results in this record cannot be used. A function is run unless records with
  /// the same stamp vouch for it, or have shown that it changed.
  [[nodiscard]] std::set<EntryLabel> changed_functions(const RecordFiles& files, const Example& example, Probe& probe);

  /// Returns the inputs that were vouched for by a function's stamp, which has since turned out to be outdated.
  [[nodiscard]] std::set<std::string> take_doubted() { return std::exchange(doubted_, {}); }

  /// Gives a record the checks and the stamps of the request's functions. Those of other functions stay.
  void add_checks(Record& record, const Measurements& measured);

  /// Returns whether a record may be kept although its input could not be read, and notes it if so.
  [[nodiscard]] bool accepts_unread(const Record& record);

  /// Warnings about what could not be checked.
  [[nodiscard]] std::vector<Notice> notices() const;

 private:
  /// What is known about one version of a function.
  struct Version {
    std::set<Index> targets{};        ///< of the records on which it has passed
    std::set<std::string> vouched{};  ///< the inputs that were not checked themselves
    bool is_outdated = false;
  };

  [[nodiscard]] std::set<EntryLabel> failing_on(const RecordFiles& files, const std::set<EntryLabel>& functions,
                                                const Example& example, Probe& probe);

  const Request* request_;
  std::string folder_;
  bool overwrite_;
  std::set<EntryLabel> functions_;

  std::map<std::pair<EntryLabel, std::string>, Version> versions_;  ///< by function and stamp
  std::map<EntryLabel, std::string> stamps_;                        ///< for new results
  std::set<std::string> doubted_;
  std::set<std::string> unsteady_;
  std::set<std::string> unread_;
};

}  // namespace incompat::detail

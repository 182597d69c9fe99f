/// Deciding whether a stored result can stand for an input of this run.
#pragma once

#include <set>

#include "archive/record.hpp"
#include "incompat/study/options.hpp"

namespace incompat::detail {

/// The folder's results came from another model or function. That ends the run, where other errors fail one input.
class Outdated : public InvalidInput {
 public:
  explicit Outdated(const InvalidInput& error) : InvalidInput(error) {}
};

class Checker {
 public:
  /// With `overwrite`, whatever does not pass is simply made again.
  Checker(const Request& request, const ReportOptions& options);

  /// Whether the record is an undamaged result of this input. The model is not run.
  [[nodiscard]] static bool matches(const Store& store, const Record& record, const InputKeys& keys,
                                    const Probe& probe);

  /// Repeats a matching record's spot checks, and runs the user's functions unless records with the same stamp vouch
  /// for it. Throws Outdated if a result differs, and returns false if it cannot be checked.
  [[nodiscard]] bool passes(const Store& store, const Record& record, const Example& example, Probe& probe);

  /// Gives a new record its checks and its stamp.
  void add_checks(Record& record, Probe& probe, const Measurements& measured);

  /// Notes that a stored result is kept although its input could not be read.
  void accept_unread(const std::string& input) { unread_.push_back(input); }

  /// Warnings about what could not be checked.
  [[nodiscard]] std::vector<Notice> notices() const;

 private:
  [[nodiscard]] bool has_same_model(const Record& record, const SpotChecks& stored, Probe& probe);
  [[nodiscard]] bool has_same_functions(const Record& record, const FunctionChecks& stored, const Example& example,
                                        Probe& probe);
  [[nodiscard]] bool is_vouched_for(const Record& record, Index target) const;
  void reject(const Phrase& cause) const;

  const Request* request_;
  std::string folder_;
  bool overwrite_;
  bool has_functions_;
  std::string code_;  ///< a hash of their code, if it can be read

  /// For each stamp, the targets of the records that have passed.
  std::map<std::string, std::set<Index>> passed_;
  std::string stamp_;  ///< for new records
  std::set<std::string> unsteady_;
  std::vector<std::string> unread_;
};

}  // namespace incompat::detail

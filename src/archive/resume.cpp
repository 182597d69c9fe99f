#include "archive/resume.hpp"

#include "io/npy.hpp"
#include "orders/solver.hpp"
#include "support/hash.hpp"

namespace incompat::detail {
namespace {

constexpr const char* kModel = "model";

/// Functions whose code has not changed are run on one input of each target, for up to so many targets.
constexpr std::size_t kTargetsChecked = 4;

/// A stamp ends with this and the hash of the functions' code, where that could be read.
constexpr char kBeforeCode = ':';

bool has_other_code(const std::string& stamp, const std::string& code) {
  const std::size_t place = stamp.find(kBeforeCode);
  return place != std::string::npos && stamp.substr(place + 1) != code;
}

/// Before it went from coarse to fine, the search fell far short among many features. Its entries say nothing of room.
bool has_outdated_search(const Record& record) {
  const InputResult result = result_in(record.entry);
  if (!result.subject || result.features - result.subject->inert_features <= kMostSearchedAtOnce) return false;
  const Json ceilings = record.entry.value("ceilings", Json::array());
  return std::any_of(ceilings.begin(), ceilings.end(), [](const Json& ceiling) {  // NOLINT(modernize-use-ranges)
    return ceiling.at("certainty") == "found" && !ceiling.contains("has_room");
  });
}

/// Format 1's key leaves out the names, and how the input was divided, but its entry shows them.
bool has_same_heading(const Record& record, const Probe& probe) {
  const std::optional<Subject> stored = result_in(record.entry).subject;
  if (!stored) return false;
  const Target& target = probe.target();
  // Another target under the same key means another model. That is left for the spot checks to report.
  const bool is_relabelled = stored->target.index == target.index && stored->target.label != target.label;
  return !is_relabelled && stored->feature_names == probe.game().feature_names() &&
         stored->feature_shape == probe.features().shape();
}

}  // namespace

Checker::Checker(const Request& request, const ReportOptions& options)
    : request_(&request),
      folder_(options.folder.string()),
      overwrite_(options.overwrite),
      has_functions_(has_users_functions(request)),
      code_(options.recorded.contains(kCodeOfFunctions) ? options.recorded.at(kCodeOfFunctions) : "") {}

bool Checker::matches(const Store& store, const Record& record, const InputKeys& keys, const Probe& probe) {
  if (!record.has_result() || !record.is_of(keys) || damaged_file(store, record)) return false;
  try {
    return (!record.keys.identity.empty() || has_same_heading(record, probe)) && !has_outdated_search(record);
  } catch (const Json::exception&) {
    return false;  // its entry is damaged, and is made again
  }
}

bool Checker::passes(const Store& store, const Record& record, const Example& example, Probe& probe) {
  const ArrayReader read = [&](const std::string& path) {
    return decode_npy(intact_file(store, record, path).value_or("")).values;
  };
  const Checks stored = record.checks_or_entry(has_functions_ ? read : ArrayReader());
  return has_same_model(record, stored.spots, probe) && has_same_functions(record, stored.functions, example, probe);
}

void Checker::reject(const Phrase& cause) const {
  if (overwrite_) return;
  throw Outdated({cause, phrase("Choose another folder, or pass [[overwrite]] to replace them.")});
}

bool Checker::has_same_model(const Record& record, const SpotChecks& stored, Probe& probe) {
  const Rounding rounding(probe.model().precision);
  const SpotChecks fresh = spot_checks(probe);
  if (rounding.agree(stored, fresh)) return true;
  if (!overwrite_ && (!fresh.steady || !rounding.agree(fresh, spot_checks(probe)))) {
    unsteady_.insert(kModel);
    return false;
  }
  reject(phrase("{} holds results of another model: on {}, this one gives other outputs than were stored.", folder_,
                record.name));
  return false;
}

/// After an edit of their code the functions are run on every input, since it may have changed any one of them.
bool Checker::is_vouched_for(const Record& record, Index target) const {
  const auto passed = passed_.find(record.stamp);
  if (passed == passed_.end() || has_other_code(record.stamp, code_)) return false;
  return passed->second.contains(target) || passed->second.size() >= kTargetsChecked;
}

bool Checker::has_same_functions(const Record& record, const FunctionChecks& stored, const Example& example,
                                 Probe& probe) {
  if (!unsteady_.empty()) return false;
  if (!has_functions_ || is_vouched_for(record, probe.target().index)) return true;
  const Rounding rounding(probe.model().precision);
  const auto run = [&] { return concerning(record.name, [&] { return run_functions(probe, example, *request_); }); };
  const FunctionChecks fresh = run();
  std::vector<std::string> changed = rounding.differing(stored, fresh);
  if (!changed.empty() && !overwrite_) {
    const std::vector<std::string> unsteady = rounding.differing(fresh, run());
    unsteady_.insert(unsteady.begin(), unsteady.end());
    std::erase_if(changed, [&](const std::string& label) { return unsteady_.contains(label); });
  }
  if (!changed.empty()) {
    reject(phrase("{} holds results of another function: on {}, the {} gives another result than was stored.", folder_,
                  record.name, changed[0]));
    return false;
  }
  if (!unsteady_.empty()) return false;
  passed_[record.stamp].insert(probe.target().index);
  if (stamp_.empty() && record.stamp.ends_with(code_) && !has_other_code(record.stamp, code_)) stamp_ = record.stamp;
  return true;
}

void Checker::add_checks(Record& record, Probe& probe, const Measurements& measured) {
  record.checks = Checks{spot_checks(probe), function_checks(measured, *request_)};
  if (has_functions_ && stamp_.empty()) {
    stamp_ = hex(hash_bytes(text_of(json_of(*record.checks).at("functions"))));
    if (!code_.empty()) stamp_ += kBeforeCode + code_;
  }
  record.stamp = stamp_;
}

std::vector<Notice> Checker::notices() const {
  std::vector<Notice> warnings;
  for (const std::string& label : unsteady_) {
    warnings.push_back({Severity::kWarning,
                        fmt::format("the {} gives another result each time, so it cannot be checked against the stored "
                                    "results, and they were made again. Seed it, and a run will resume.",
                                    label)});
  }
  if (!unread_.empty()) {
    const std::string others = unread_.size() > 1 ? fmt::format(" and {} more", unread_.size() - 1) : "";
    warnings.push_back({Severity::kWarning, fmt::format("the stored results of {}{} cannot be checked, since their "
                                                        "files are out of reach. They are kept as they are.",
                                                        unread_[0], others)});
  }
  return warnings;
}

}  // namespace incompat::detail

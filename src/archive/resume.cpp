#include "archive/resume.hpp"

#include "io/npy.hpp"
#include "support/hash.hpp"

namespace incompat::detail {
namespace {

constexpr const char* kModel = "model";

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

Checker::Checker(const Request& request, std::string folder, bool overwrite)
    : request_(&request),
      folder_(std::move(folder)),
      overwrite_(overwrite),
      has_functions_(has_users_functions(request)) {}

bool Checker::matches(const Store& store, const Record& record, const InputKeys& keys, const Probe& probe) {
  if (!record.has_result() || !record.is_of(keys) || damaged_file(store, record)) return false;
  try {
    return has_same_heading(record, probe) || !record.keys.identity.empty();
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
    return true;
  }
  reject(phrase("{} holds results of another model: on {}, this one gives other outputs than were stored.", folder_,
                record.name));
  return false;
}

bool Checker::has_same_functions(const Record& record, const FunctionChecks& stored, const Example& example,
                                 Probe& probe) {
  // If the model is random, every function's result varies, so none can be checked.
  if (!has_functions_ || passed_stamps_.contains(record.stamp) || unsteady_.contains(kModel)) return true;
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
  passed_stamps_.insert(record.stamp);
  if (stamp_.empty()) stamp_ = record.stamp;
  return true;
}

void Checker::add_checks(Record& record, Probe& probe, const Measurements& measured) {
  record.checks = Checks{spot_checks(probe), function_checks(measured, *request_)};
  if (has_functions_ && stamp_.empty()) stamp_ = hex(hash_bytes(text_of(json_of(*record.checks).at("functions"))));
  record.stamp = stamp_;
}

std::vector<Notice> Checker::notices() const {
  std::vector<Notice> warnings;
  for (const std::string& label : unsteady_) {
    warnings.push_back({Severity::kWarning,
                        fmt::format("the {} gives another result each time, so it cannot be checked against the stored "
                                    "results. They are kept. If it has changed, start over in another folder.",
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

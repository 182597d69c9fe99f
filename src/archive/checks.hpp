/// How a run can tell that stored results came from the model and the functions that it has now. Code cannot be
/// compared, so their outputs on a few fixed arguments are stored and compared.
#pragma once

#include "incompat/inputs/examples.hpp"
#include "incompat/study/results.hpp"
#include "io/json.hpp"
#include "study/measurements.hpp"

namespace incompat::detail {

/// Under this key of `ReportOptions::recorded`, a caller that can read the user's functions gives a hash of their code.
/// It is no setting: other code is not refused, but checked on every input.
inline constexpr const char* kCodeOfFunctions = "code of functions";

/// Two hashes by which a stored record is matched to an input.
struct InputKeys {
  std::string key;       ///< of the values, the target and the maps; format 1 stores only this
  std::string identity;  ///< of everything that the results depend on, and nothing else
};

[[nodiscard]] std::string key_of(const Example& example);
[[nodiscard]] InputKeys keys_of(const Example& example, const Probe& probe);

/// The target's outputs at the input, at the baseline, and on a few masks between them.
struct SpotChecks {
  Vector own{};
  Vector probabilities{};
  bool steady = true;  ///< whether the model gave the same answer twice
};

[[nodiscard]] SpotChecks spot_checks(Probe& probe);

/// A few numbers from what each of the user's functions gave, under a label such as "method 'mine'". Each vector has a
/// scale of its own.
using FunctionChecks = std::map<std::string, std::vector<Vector>>;

/// Takes the checks from a finished study's measurements, without running anything.
[[nodiscard]] FunctionChecks function_checks(const Measurements& measured, const Request& request);

/// Runs the user's functions, and nothing else of the request.
[[nodiscard]] FunctionChecks run_functions(Probe& probe, const Example& example, const Request& request);

[[nodiscard]] bool has_users_functions(const Request& request);

struct Checks {
  SpotChecks spots{};
  FunctionChecks functions{};
};

/// Format 1 stores no checks, so this takes the nearest thing to them from a stored result.
[[nodiscard]] Checks checks_from(const InputResult& result);

/// How far results may move when nothing has changed but the batch size, the threads or the device.
class Rounding {
 public:
  explicit Rounding(const std::string& precision);

  /// Whatever only one side has is not compared.
  [[nodiscard]] bool agree(const SpotChecks& stored, const SpotChecks& fresh) const;

  /// The labels of the functions whose results differ.
  [[nodiscard]] std::vector<std::string> differing(const FunctionChecks& one, const FunctionChecks& other) const;

 private:
  double factor_;
};

[[nodiscard]] Json json_of(const Checks& checks);
[[nodiscard]] Checks checks_in(const Json& json);

[[nodiscard]] std::uint64_t hash_of(const Array& array, std::uint64_t state);

}  // namespace incompat::detail

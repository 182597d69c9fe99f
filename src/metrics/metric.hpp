#pragma once

#include "attribution/method.hpp"
#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "incompat/metrics/metrics.hpp"
#include "support/limits.hpp"

namespace incompat::detail {

/// A quadratic metric. To add one, write a function that returns this, and list it in registry.cpp. A `samples` option
/// that is still "auto" is settled to the run's before either function is called.
struct Metric {
  Described about;

  /// About how many forward passes it takes, for the progress bar.
  double (*work)(const Probe&, const Options&);
  SampledForm (*run)(Probe&, Options&);
};

struct Scored {
  const Vector* attribution;
  std::string method;  ///< empty for a map from a file
};

/// A score that is not a form.
struct ScoreKind {
  Described about;
  bool higher_is_better;
  double (*work)(const Probe&, const Options&, const std::string& method);
  Score (*run)(Probe&, Options&, const Scored&);
};

[[nodiscard]] const std::vector<Metric>& metrics();
[[nodiscard]] const std::vector<ScoreKind>& scores();

/// Refuse unknown names and options before any work is done.
void check_metric(const std::string& metric);
void check_score(const std::string& score);

[[nodiscard]] double work_of_metric(const Probe& probe, const std::string& metric, Index samples);
[[nodiscard]] double work_of_score(const Probe& probe, const std::string& score, const std::string& method);

[[nodiscard]] double no_metric_work(const Probe& probe, const Options& options);
[[nodiscard]] double work_of_draws(const Probe& probe, const Options& options);

/// `samples`, which may be "all" where masks can be enumerated; and `matrix`.
[[nodiscard]] Option samples_option(bool can_enumerate);
[[nodiscard]] Option matrix_option();

/// Settles `matrix`: A is exact when fewer than five independent rows for each feature would make it mostly noise.
[[nodiscard]] bool uses_exact_matrix(Options& options, Index rows, Index features);
void require_rows_fit(const Options& options, Index rows, Index features);

/// The `reference` option: a method, with + between its own options, or a file.
class Reference {
 public:
  Reference(const Probe& probe, const Options& options);

  [[nodiscard]] static Option option();

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool is_file() const { return is_file_; }
  [[nodiscard]] double work(const Probe& probe) const { return is_file_ ? 0 : work_of_method(probe, text_); }

  /// Records the choice, and tells the user when it is a fallback.
  void record(Probe& probe, Options& options) const;
  [[nodiscard]] Vector attribution(Probe& probe) const;

 private:
  std::string text_;
  bool is_file_ = false;
};

/// The changes in a method's attribution that average_sensitivity measures, one draw in each row.
[[nodiscard]] Rows changes_under_noise(Probe& probe, const Scored& scored);

}  // namespace incompat::detail

#pragma once

#include "incompat/study/report.hpp"
#include "study/json.hpp"

namespace incompat::detail {

struct MetricCase {
  std::string name;
  SampledForm form;
  Settings settings{};
  std::optional<Estimate> minimum{};

  /// `sensitivity` is a distance to its reference explainer, which would always win.
  [[nodiscard]] bool ranks_methods() const;
};

struct MethodCase {
  std::string name;
  Attribution attribution;
  bool given = false;
  std::vector<std::pair<std::string, Score>> scores{};
  Rows changes{};  ///< under noise, when the mixture is to minimise its own sensitivity

  [[nodiscard]] bool is_control() const;
};

struct PairCase {
  std::size_t first;
  std::size_t second;
  Finding finding;
};

/// Everything that was measured on one input.
struct Case {
  std::string name;
  Index features = 0;
  const Probe* probe = nullptr;  ///< null when the forms came from files
  std::string setting{};         ///< features, baseline and output, in words
  std::vector<MetricCase> metrics{};
  std::vector<MethodCase> methods{};
  std::vector<PairCase> pairs{};
  bool compare = true;
  double mixture_sensitivity = 0;

  /// Assesses every pair of metrics.
  void assess_pairs(double negligible);
};

/// One input's part of a report, and the files that it refers to, by relative path.
struct Entry {
  Json json;
  std::map<std::string, std::string> files{};

  /// Stores the values as FOLDER/<input>/NAME.npy, and returns that path.
  std::string add_array(std::string_view folder, const std::string& name, const Array& values);

  /// The values themselves, or past 4,096 of them, the path of a file.
  [[nodiscard]] Json per_feature(const std::string& name, const Vector& values);
};

struct Takeaway {
  std::string name;
  Vector attribution;
};

/// Adds the metrics, pairs, methods, rankings, take-aways and the page's pictures.
void describe_case(const Case& study, const AnalysisOptions& options, Entry& entry);

/// A pair's numbers and words, without its modes and pictures.
[[nodiscard]] Json brief_of(const Case& study, const PairCase& pair);
[[nodiscard]] std::string sentence_for(const Case& study, const PairCase& pair);
[[nodiscard]] std::string settings_behind(const Case& study, const PairCase& pair);

void add_standings(const Case& study, const AnalysisOptions& options, Entry& entry);
[[nodiscard]] std::vector<Takeaway> add_takeaways(const Case& study, const AnalysisOptions& options, Entry& entry);

/// What the page draws for this input.
[[nodiscard]] Json view_of(const Case& study, const std::vector<Takeaway>& takeaways);

/// One weight for each metric: the user's, or else all 1.
[[nodiscard]] Vector weights_for(const Case& study, const AnalysisOptions& options);

/// Refuses repeated names, and weights or thresholds that cannot be used.
void check_analysis(const AnalysisOptions& options, const std::vector<std::string>& metrics,
                    std::vector<std::string> methods);

/// The attribution for the input at `position` of `count`.
[[nodiscard]] Array map_for(const GivenAttribution& given, Index position, Index count);

[[nodiscard]] Json settings_of(const AnalysisOptions& options);

}  // namespace incompat::detail

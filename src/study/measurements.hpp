/// Everything that a study learns from the model. The later steps work on these alone.
#pragma once

#include <algorithm>
#include <variant>

#include "forms/constraints.hpp"
#include "incompat/study/results.hpp"
#include "methods/entries.hpp"
#include "study/request.hpp"

namespace incompat::detail {

struct MeasuredMetric {
  std::string name;
  SampledForm form;
  bool ranks_methods = true;
  Settings settings{};
  Settings quoted{};  ///< the settings that a finding quotes, because it depends on them

  /// The form before a tolerance asked for more draws. The check of a resumed run repeats this one.
  QuadraticForm first_form = form.form();

  SampledForm unheld = form;  ///< the form before any constraint, which is the one that is saved

  std::optional<Estimate> minimum{};  ///< set by `assess_pairs`
};

struct AssessedPair {
  std::size_t first;  ///< positions among the metrics
  std::size_t second;
  Finding finding;
};

/// Metrics on one choice of features, and once they are assessed, their pairs.
struct FormSet {
  Index features = 0;
  Features::Kind kind = Features::Kind::kEntries;
  Shape feature_shape{};
  std::vector<MeasuredMetric> metrics{};
  std::vector<AssessedPair> pairs{};

  /// Set if the forms are held to completeness. An attribution that is fitted to them must then go through `completed`.
  std::optional<Completeness> completeness{};

  [[nodiscard]] Vector completed(const Vector& attribution) const {
    return completeness ? completeness->completed(attribution) : attribution;
  }
};

struct NamedScore {
  std::string name;
  Score score;
  bool is_of_explainer = false;
  Family family = Family::kOther;
  double passes = 0;  ///< the passes that it would take if it were the only score
};

struct MeasuredMethod {
  std::string name;
  Attribution attribution;
  bool given = false;
  bool control = false;
  std::vector<NamedScore> scores{};
  bool is_random = false;
  Rows changes{};  ///< how it changes under noise; only if the mixture is to minimise its own sensitivity
};

/// Things that the user should be told, as facts. The render room words them.
namespace remark {

struct LeftOut {
  std::vector<std::string> names;
  Lack lack;
};
struct NoLayer {
  std::string method;
  InvalidInput error;
};
struct Pooled {
  std::string name;
  Shape shape;
  Index features;
  Pooling how;
};
struct StillWide {
  double tolerance;
  Index budget;
};
struct NegativeMinimum {
  std::string metric;
};

struct Renamed {
  std::string from;
  std::string to;
};
struct SearchedGroups {
  Index features;
  Index groups;
};
struct SearchTooSmall {
  Index passes;
};
struct OtherOutput {
  std::string map;
  std::optional<Index> output;  ///< empty where the model has one, whose opposite the map follows
  std::string label;
};
struct CannotDrawMore {
  std::vector<std::string> metrics;
};
struct HeldInSweep {
  std::string option;
  std::vector<std::string> metrics;
  bool are_all;
};
struct HeldComplete {
  double total;
};
struct NotComplete {
  std::vector<std::string> attributions;
};
struct NoSet {
  InvalidInput error;
};

}  // namespace remark

using Remark =
    std::variant<Notice, remark::LeftOut, remark::NoLayer, remark::Pooled, remark::StillWide, remark::NegativeMinimum,
                 remark::Renamed, remark::SearchedGroups, remark::SearchTooSmall, remark::OtherOutput,
                 remark::CannotDrawMore, remark::HeldInSweep, remark::HeldComplete, remark::NotComplete, remark::NoSet>;

struct Measurements {
  FormSet forms{};
  std::vector<FormSet> swept{};  ///< one for each value of the sweep
  std::vector<MeasuredMethod> methods{};
  Tradeoffs tradeoffs{};
  std::vector<Index> active{};  ///< the features that are not inert
  Index forward_passes = 0;
  Index gradient_passes = 0;
  std::vector<Remark> remarks{};  ///< with the probe's own notices, in the order in which they arose

  /// Adds the notices that the probe has gathered since the last call.
  void take_notices(const Probe& probe) {
    const auto is_notice = [](const Remark& one) { return std::holds_alternative<Notice>(one); };
    remarks.insert(remarks.end(), probe.notices().begin() + std::ranges::count_if(remarks, is_notice),
                   probe.notices().end());
  }

  void add_remark(const Probe& probe, Remark remark) {
    take_notices(probe);
    remarks.push_back(std::move(remark));
  }

  void count_passes(const Probe& probe) {
    forward_passes += probe.forward_passes();
    gradient_passes += probe.gradient_passes();
  }
};

}  // namespace incompat::detail

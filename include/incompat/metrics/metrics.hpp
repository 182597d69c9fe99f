#pragma once

#include "incompat/attribution/explain.hpp"
#include "incompat/forms/sampled_form.hpp"

namespace incompat {

struct Measured {
  SampledForm form;
  Settings settings{};
};

/// The quadratic form of a metric at the probe's input. The metric is named with its options, as in
/// "deletion_infidelity:p=0.5"; docs/metrics.md lists them. `samples` serves a mask or noise metric that has no such
/// option of its own.
[[nodiscard]] Measured measure(Probe& probe, const std::string& metric, Index samples = 1024);

/// A score that is not a quadratic form.
struct Score {
  std::optional<double> value{};
  std::string reason{};  ///< why there is no value
  bool higher_is_better = false;
  Settings settings{};

  /// Deletion and Insertion: the share of the features moved, and the output there.
  Vector fractions{};
  Vector curve{};

  /// mu_fidelity: the most that any attribution can reach on the same draws.
  std::optional<double> ceiling{};
};

/// Scores an attribution, one value for each feature. The sensitivity scores run its method again at nearby inputs,
/// so they need `method`.
[[nodiscard]] Score score(Probe& probe, const std::string& name, const Vector& attribution,
                          const std::string& method = {});

}  // namespace incompat

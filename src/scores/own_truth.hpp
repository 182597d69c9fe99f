/// Some metrics and scores measure a map against a method's: the one that `reference` names, or occlusion. That method
/// does well on them by construction, so a report gives its value and does not rank it.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// These return whether the attribution is what it would be measured against. A truth from a file is no method's.
[[nodiscard]] bool is_own_truth(Probe& probe, const MetricChoice& metric, const Scored& scored);
[[nodiscard]] bool is_own_truth(Probe& probe, const ScoreChoice& score, const Scored& scored);

/// Returns whether the score compares a map with the drops on removing each feature alone, to the run's baseline.
[[nodiscard]] bool compares_with_occlusion(const Probe& probe, const ScoreChoice& score);

}  // namespace incompat::detail

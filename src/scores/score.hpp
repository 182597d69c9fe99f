/// What a study and the trade-offs need of scores, beyond the public `score`.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// Returns a correlation score's draws, if it has any, after checking that they fit the features.
[[nodiscard]] std::optional<CorrelationDraws> draws_of(Probe& probe, const ScoreKind& kind, Options& options);

/// Returns the text of the notice that a score does not apply.
[[nodiscard]] std::string notice_of(const Inapplicable& error, const ScoreChoice& score, const Probe& probe);

/// Returns the change in a method's attribution at each of average_sensitivity's noisy copies, one in each row.
[[nodiscard]] Rows changes_under_noise(Probe& probe, const Scored& scored);
[[nodiscard]] double work_of_changes(const Probe& probe, const MethodChoice& method);

}  // namespace incompat::detail

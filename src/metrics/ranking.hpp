/// Scores of the ranking: sums over the top sets of an attribution's order.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// The score, with its curve. Where values tie it is the mean over the orders that they allow; `stream` draws some of
/// those if they are many.
[[nodiscard]] Score score_of_ranking(Probe& probe, const RankingTerms& terms, const Vector& attribution,
                                     std::uint64_t stream);

/// Refuses terms that do not fit the features.
[[nodiscard]] RankingTerms terms_of(const Probe& probe, const ScoreKind& kind, Options& options);

}  // namespace incompat::detail

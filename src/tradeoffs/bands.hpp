/// The bands of modes of a conflict between two forms, as results hold them.
#pragma once

#include "incompat/tradeoffs/results.hpp"

namespace incompat::detail {

/// Distinct eigenvalues make a band each, and d pictures of d values would swamp a report. Past this many bands, only
/// those that contribute at least 1 / kMostPictured of the index get a picture.
inline constexpr Index kMostPictured = 64;

[[nodiscard]] std::vector<BandResult> bands_of(const Finding& finding);

}  // namespace incompat::detail

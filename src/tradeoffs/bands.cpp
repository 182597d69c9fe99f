#include "tradeoffs/bands.hpp"

#include <numeric>

namespace incompat::detail {
namespace {

/// mu / (1 - mu) is how much more the first metric cares, so 2/3 is where it cares twice as much.
BandResult::Dominant dominant_in(const Band& band) {
  if (band.mu_low > 2.0 / 3) return BandResult::Dominant::kFirst;
  return band.mu_high < 1.0 / 3 ? BandResult::Dominant::kSecond : BandResult::Dominant::kNeither;
}

}  // namespace

std::vector<BandResult> bands_of(const Finding& finding) {
  const std::vector<double>& corrected = finding.corrected_contributions;
  const double corrected_total = std::accumulate(corrected.begin(), corrected.end(), 0.0);
  const double index = finding.plain.index;
  std::vector<BandResult> bands;
  for (std::size_t i = 0; i < finding.bands.size(); ++i) {
    BandResult& band = bands.emplace_back(BandResult{finding.bands[i]});
    if (index > 0) band.share = band.contribution / index;
    band.corrected_contribution = corrected[i];
    if (corrected_total > 0) band.corrected_share = corrected[i] / corrected_total;
    band.dominant = dominant_in(band);
    if (!finding.band_estimates.empty()) band.estimate = finding.band_estimates[i];
  }
  return bands;
}

}  // namespace incompat::detail

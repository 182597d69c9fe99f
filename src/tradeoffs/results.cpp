#include <numeric>

#include "tradeoffs/result_helpers.hpp"

namespace incompat {

std::vector<BandResult> detail::bands_of(const Finding& finding) {
  const std::vector<double>& corrected = finding.corrected_contributions;
  const double corrected_total = std::accumulate(corrected.begin(), corrected.end(), 0.0);
  const double index = finding.plain.index;
  std::vector<BandResult> bands;
  for (std::size_t i = 0; i < finding.bands.size(); ++i) {
    BandResult& band = bands.emplace_back(BandResult{finding.bands[i]});
    if (index > 0) band.share = band.contribution / index;
    band.corrected_contribution = corrected[i];
    if (corrected_total > 0) band.corrected_share = corrected[i] / corrected_total;
    // mu / (1 - mu) is how much more the first metric cares, so 2/3 is where it cares twice as much.
    if (band.mu_low > 2.0 / 3) band.dominant = BandResult::Dominant::kFirst;
    if (band.mu_high < 1.0 / 3) band.dominant = BandResult::Dominant::kSecond;
    if (!finding.band_estimates.empty()) band.estimate = finding.band_estimates[i];
  }
  return bands;
}

const Tradeoff& detail::find_pair(const std::vector<Tradeoff>& pairs, std::string_view one, std::string_view other) {
  for (const Tradeoff& found : pairs) {
    if (std::ranges::is_permutation(found.scores, std::array{one, other})) return found;
  }
  require(!pairs.empty(), "there is no trade-off between {} and {}. The result has none.", one, other);
  std::vector<std::string> names;
  for (const Tradeoff& pair : pairs) {
    for (const std::string& name : pair.scores) {
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
  }
  refuse("there is no trade-off between {} and {}. Name two of: {}.", one, other, fmt::join(names, ", "));
}

std::string to_string(Outcome outcome) {
  constexpr std::array kWords{"conflict",      "apparent conflict", "compatible", "no signal",
                              "too few draws", "no frontier",       "no room"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

const Ceiling& Tradeoffs::ceiling(std::string_view wanted) const {
  return detail::find_named(ceilings, &Ceiling::score, wanted, "ceiling of");
}

const Tradeoff& Tradeoffs::tradeoff(std::string_view one, std::string_view other) const {
  return detail::find_pair(pairs, one, other);
}

}  // namespace incompat

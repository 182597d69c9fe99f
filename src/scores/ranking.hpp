/// Scores of the ranking: sums over the top sets of an attribution's order.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

/// A score's terms on one input: what it ranks, and what it reads at a set of those.
class RankedGame {
 public:
  /// Refuses terms that do not fit the features.
  RankedGame(const Probe& probe, const ScoreKind& kind, Options& options);

  [[nodiscard]] const RankingTerms& terms() const { return terms_; }
  [[nodiscard]] const Features& cells() const { return terms_.cells ? *terms_.cells : probe_.features(); }
  [[nodiscard]] bool is_additive() const { return terms_.gains.size() > 0; }

  /// Whether it reads the model as the run does: on its features, at its baseline, and by signed values.
  [[nodiscard]] bool is_plain() const { return key().empty(); }

  /// Games with one key differ at most in their reading, so one search serves them all.
  [[nodiscard]] std::string key() const;

  /// The cells that change what is read.
  [[nodiscard]] std::vector<Index> active() const;

  /// An attribution's value for each cell, by which the cells are ranked.
  [[nodiscard]] Vector seen(const Vector& attribution) const;

  /// An attribution that is seen so. It exists if no feature lies in two cells.
  [[nodiscard]] bool can_show_any_order() const;
  [[nodiscard]] Vector attribution_for(const Vector& of_cells) const;

  /// v at each mask. With several readings, one in each column; the pool then keeps new masks only if `keep` is set.
  [[nodiscard]] Vector values(const BitRows& kept) const;
  [[nodiscard]] Matrix readings(const BitRows& kept, const std::vector<Reading>& wanted, bool keep) const;
  [[nodiscard]] double rounding(Reading reading) const;
  [[nodiscard]] BitRows masks_run() const;

  /// The score, with its curve. Where values tie it is the mean over the orders that they allow; `stream` draws some of
  /// those if they are many.
  [[nodiscard]] Score score(const Vector& attribution, std::uint64_t stream) const;

 private:
  [[nodiscard]] bool reads_the_pool() const { return !terms_.cells && !terms_.values && !is_additive(); }

  RankingTerms terms_;
  mutable Probe probe_;  ///< with the terms' baseline; reading it only adds to its pool
  bool has_run_baseline_;
};

/// The passes that the terms of a score take for one attribution.
[[nodiscard]] double passes_of(const RankingTerms& terms);

}  // namespace incompat::detail

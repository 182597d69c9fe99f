// What a correlation score is computed from. A ScoreKind that gives these gets its best and its trade-offs.
//
//     incompat::BitRows sets(3, 2);
//     sets.set(1, 0);
//     sets.set(2, 1);
//     const incompat::CorrelationDraws draws{.sets = sets, .effects = incompat::Vector{{0.0, 0.7, 0.1}}};
#pragma once

#include "incompat/forms/bit_rows.hpp"

namespace incompat {

/// The score is the correlation of an attribution's sum over each set with that set's effect.
struct CorrelationDraws {
  BitRows sets;
  Vector effects;
  Vector weights{};     ///< each set's chance, where all were run; empty where they were drawn
  double rounding = 0;  ///< the size of an effect's rounding error

  /// Makes it the partial correlation, given the number of a set's features that are not inert. An attribution then
  /// earns nothing for its level.
  bool holds_size_fixed = false;

  /// Whether the sets' law treats all features alike. Its matrix is then known, and fewer draws suffice.
  bool is_exchangeable = false;

  /// The sums are replaced by their ranks. With ranks as the effects, and equal weights, that is Spearman's
  /// correlation. Its best has no closed form, and is searched for.
  bool ranks_sums = false;
};

}  // namespace incompat

#pragma once

#include <algorithm>

#include "incompat/forms/bit_rows.hpp"

namespace incompat::detail {

/// How many masks hold no feature, or all of them. Such a mask tells no feature from another.
struct TrivialMasks {
  Index empty = 0;
  Index full = 0;

  /// The commoner kind is wasted. The rarer still differs from it, as it must where there is a single feature.
  [[nodiscard]] Index most() const { return std::max(empty, full); }
};

[[nodiscard]] inline TrivialMasks count_trivial(const BitRows& masks) {
  TrivialMasks trivial;
  for (Index row = 0; row < masks.rows(); ++row) {
    Index size = 0;
    for (const std::uint64_t word : masks.words(row)) size += std::popcount(word);
    if (size == 0) ++trivial.empty;
    if (size == masks.columns()) ++trivial.full;
  }
  return trivial;
}

}  // namespace incompat::detail

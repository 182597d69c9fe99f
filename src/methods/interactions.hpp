#pragma once

#include "incompat/attribution/explain.hpp"

namespace incompat::detail {

struct Interaction {
  Index first = 0;
  Index second = 0;
  double value = 0;
};

/// The five pairs of cells that are drawn on the input, strongest first.
[[nodiscard]] inline std::vector<Interaction> strongest_interactions(const Attribution& attribution) {
  Matrix left = attribution.interactions;
  std::vector<Interaction> strongest;
  for (Interaction next; strongest.size() < 5 && left.size() > 0; strongest.push_back(next)) {
    next.value = left.maxCoeff(&next.second, &next.first);
    if (next.value <= 0) break;
    left(next.first, next.second) = left(next.second, next.first) = 0;
  }
  return strongest;
}

}  // namespace incompat::detail

#pragma once

#include "study/tradeoffs/field.hpp"

namespace incompat::detail {

/// Estimates the floors that take tries of their own, before the blends use up the passes. One for each axis.
[[nodiscard]] std::vector<std::optional<Estimate>> shuffled_floors(Field& field);

/// A score's floor, and the best that is known or that any candidate reaches.
[[nodiscard]] Ceiling ceiling_of(const Field& field, std::size_t axis, const std::optional<Estimate>& shuffled_floor);

[[nodiscard]] inline double share_of(double score, const Ceiling& ceiling) {
  return (score - ceiling.floor) / (ceiling.best - ceiling.floor);
}

}  // namespace incompat::detail

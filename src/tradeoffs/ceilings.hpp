#pragma once

#include "tradeoffs/field.hpp"

namespace incompat::detail {

/// Estimates the floors that take tries of their own, before the blends use up the passes. One for each axis.
[[nodiscard]] std::vector<std::optional<Estimate>> shuffled_floors(Field& field);

/// A score's floor, and the best that is known or that any candidate reaches.
[[nodiscard]] Ceiling ceiling_of(const Field& field, std::size_t axis, const std::optional<Estimate>& shuffled_floor);

/// Puts a score's best forward as a method that was tuned to that score alone would give it, with no care for what the
/// score does not see. Returns its position among the candidates, by which its other scores are read.
[[nodiscard]] std::optional<std::size_t> try_best_on_others(Field& field, std::size_t axis);
[[nodiscard]] std::vector<NamedValue> scores_on_others(const Field& field, std::size_t axis, std::size_t trial);

[[nodiscard]] inline double share_of(double score, const Ceiling& ceiling) {
  return (score - ceiling.floor) / (ceiling.best - ceiling.floor);
}

}  // namespace incompat::detail

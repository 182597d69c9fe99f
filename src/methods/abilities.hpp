/// What a method, metric or score needs of a game, and what a method costs.
#pragma once

#include "incompat/attribution/method.hpp"

namespace incompat::detail {

/// `lack_of` returns the first ability that is needed and missing.
enum class Lack : std::uint8_t { kNothing, kEntries, kNoise, kBlending, kGradients, kLayers, kImage };
[[nodiscard]] Lack lack_of(const Abilities& needs, const Abilities& has);

/// These refuse an entry that needs a missing ability. For a method, the error lists the methods that would work.
void require_abilities(const About& about, const Abilities& has);
void require_abilities(const Method& method, const Abilities& has);

/// Estimates a method's forward passes.
[[nodiscard]] inline double work_of(const Probe& probe, const MethodChoice& method) {
  return method.entry->work ? method.entry->work(probe, method.options) : 0;
}

}  // namespace incompat::detail

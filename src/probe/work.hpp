#pragma once

#include <algorithm>

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// A pass with a gradient takes about as long as this many without.
inline constexpr double kGradientWork = 4;

/// The number of real-valued masks of this width to draw at a time: whole batches, and a few megabytes if those fit.
[[nodiscard]] inline Index chunk_for(const Probe& probe, Index width) {
  // The host waits for a GPU at the end of each chunk, so a GPU gets longer ones.
  const Index least = probe.model().device == "cpu" ? 1 : 4;
  return probe.batch() * std::max(least, (Index{1} << 17) / (width * probe.batch()));
}

}  // namespace incompat::detail

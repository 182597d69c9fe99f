/// How large the noise on each of an input's entries is, where a method or a metric adds any.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// What noise is a multiple of, on an input whose entries are all of one kind.
enum class NoiseUnit : std::uint8_t { kRange, kOne };

/// The unit of noise for each entry: that of its column or its signal where those are known to differ, and 0 for a
/// code. Warns when a row's entries seem unlike and nothing more is known.
[[nodiscard]] Vector noise_units(Probe& probe, NoiseUnit usual);

}  // namespace incompat::detail

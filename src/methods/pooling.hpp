#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// How a map's values within one feature become that feature's value.
enum class Pooling : std::uint8_t { kSum, kMean, kAbsolute };

/// sum, mean or abs, and back.
[[nodiscard]] Pooling pooling_named(const std::string& name);
[[nodiscard]] std::string name_of(Pooling pooling);

[[nodiscard]] Vector pooled(const Probe& probe, const Array& map, Pooling how = Pooling::kSum);

}  // namespace incompat::detail

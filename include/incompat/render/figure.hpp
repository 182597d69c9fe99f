/// One attribution as a picture.
///
///     std::ofstream("hsic.svg") << figure(probe, explain(probe, "hsic"), "HSIC");
#pragma once

#include "incompat/attribution/explain.hpp"

namespace incompat {

/// As SVG: a heat map over an image, a volume's slices or a series; a coloured sentence; or else bars.
[[nodiscard]] std::string figure(const Probe& probe, const Attribution& attribution, const std::string& title);

}  // namespace incompat

/// The rounding error in particular values of a probe. `Probe::rounding` gives the largest in any value.
#pragma once

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// The root mean square of the rounding error in these values. A probability near 0 has much less than one near 1/2.
[[nodiscard]] double rounding_in(const Probe& probe, const Vector& values);

/// The root mean square of the rounding error in the values that `work` reads from this probe and from its copies. It
/// is 0 if `work` reads none.
[[nodiscard]] double rounding_during(Probe& probe, const std::function<void()>& work);

}  // namespace incompat::detail

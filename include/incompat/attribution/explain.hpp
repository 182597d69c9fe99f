#pragma once

#include "incompat/model/probe.hpp"

namespace incompat {

/// The options that were used, defaults included, by name.
using Settings = std::map<std::string, std::string>;

struct Attribution {
  Vector values;  ///< one for each feature
  Array raw;      ///< the method's own map, before it is pooled to the features
  Settings settings{};
  std::map<std::string, double> diagnostics{};

  /// From hsic: each pair of cells' interaction, and each cell's centre as fractions of the height and the width.
  Matrix interactions{};
  Matrix centres{};
};

/// Runs a method, named with its options as in "hsic:samples=1536:sampler=sobol". docs/methods.md lists them all, and
/// so does the error for an unknown one.
[[nodiscard]] Attribution explain(Probe& probe, const std::string& method);

/// A map with a value for each feature, pixel or entry, as one for each feature. `how` is sum, mean, or abs for the
/// sum of absolute values.
[[nodiscard]] Vector pool(const Probe& probe, const Array& map, const std::string& how = "sum");

}  // namespace incompat

/// A form's level is the constant that may be added to an attribution, and its pattern is what is left of the form once
/// it is minimised over that constant. This turns A into A - (A 1)(A 1)' / (1' A 1), which seldom has to be formed.
#pragma once

#include <array>

#include "forms/curvature.hpp"

namespace incompat::detail {

struct Level {
  double energy = 0;     ///< 1' A 1, or 0 when the form ignores the level
  double tolerance = 0;  ///< the share of the trace below which an energy is rounding
};

[[nodiscard]] Level level_of(const Curvature& A);

struct Pattern {
  double trace = 0;  ///< 0 when the form sees nothing but the level
  double gain = 0;
  Level level{};  ///< that was taken out
};

[[nodiscard]] Pattern pattern_of(const QuadraticForm& form);

/// The patterns of two forms, formed outright, on all features but one: a pattern is the same whichever is held at 0.
/// Empty if either form sees nothing but the level.
[[nodiscard]] std::optional<std::array<QuadraticForm, 2>> formed_patterns(const std::array<QuadraticForm, 2>& forms);

}  // namespace incompat::detail

/// Every built-in score includes this header. To add one, write a file with a function NAME_score() that returns a
/// ScoreKind, and add its line to scores.def.
#pragma once

#include "metrics/built_in.hpp"
#include "probe/derived_probes.hpp"
#include "probe/memo.hpp"
#include "scores/applicability.hpp"
#include "scores/inert.hpp"
#include "scores/perturbation.hpp"
#include "scores/ranking.hpp"
#include "scores/statistics.hpp"
#include "scores/work.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {

using Of = ScoreKind::Of;

inline constexpr bool kHigherIsBetter = true;
inline constexpr bool kLowerIsBetter = false;

#define INCOMPAT_SCORE(name) ScoreKind name##_score();
#define INCOMPAT_SCORES(name) std::vector<ScoreKind> name##_scores();
#include "scores/scores.def"
#undef INCOMPAT_SCORE
#undef INCOMPAT_SCORES

}  // namespace incompat::detail

/// The trade-offs between scores, as sentences and as the terminal's first screen.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

[[nodiscard]] std::string sentence_for(const Tradeoff& tradeoff, const InputResult& result);
[[nodiscard]] std::string sentence_for(const TradeoffSummary& tradeoff);

/// Each trade-off's sentence, the methods between floor and best, and the first frontier. Empty without ceilings.
[[nodiscard]] std::string tradeoffs_text(const InputResult& result);
[[nodiscard]] std::string tradeoffs_text(const Summary& summary);

}  // namespace incompat::detail

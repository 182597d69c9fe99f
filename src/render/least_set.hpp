/// The least set of scores in words.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// What to report, or why there is no set.
[[nodiscard]] std::string least_set_sentence(const LeastSet& set);

/// That, with what each score stands for and the evidence. Empty under two scores.
[[nodiscard]] std::string least_set_text(const Summary& summary);

}  // namespace incompat::detail

/// A report as text for a terminal.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// All that was found on the only input.
[[nodiscard]] std::string input_text(const InputResult& result);

/// The summary of many inputs, and the notices of the first.
[[nodiscard]] std::string data_set_text(Index inputs, const Summary& summary, const InputResult& first);

/// A warning, with the inputs that got it.
[[nodiscard]] std::string text_of(const WarningSummary& warning);

/// What concerns the run as a whole.
[[nodiscard]] std::string run_text(const std::vector<Notice>& notices, const std::vector<Failure>& failures);

}  // namespace incompat::detail

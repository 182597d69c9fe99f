/// A report as text for a terminal. It lays out the findings and the numbers, and decides nothing.
#pragma once

#include "render/findings.hpp"

namespace incompat::detail {

[[nodiscard]] std::string input_text(const Findings& findings, const InputResult& result);
[[nodiscard]] std::string data_set_text(const Findings& findings, const Summary& summary);

/// The notices on the run as a whole, and the inputs that failed.
[[nodiscard]] std::string run_text(const std::vector<Notice>& notices, const std::vector<Failure>& failures);

}  // namespace incompat::detail

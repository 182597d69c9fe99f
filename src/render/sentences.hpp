/// The sentences that are stored with an input's result. They need the study's forms or its model, which a stored
/// result lacks; findings.hpp has those that are derived when a report is shown.
#pragma once

#include "study/study.hpp"

namespace incompat::detail {

/// Fills in the result's text: its setting, the study's remarks as notices, and each pair's finding. `probe` is null
/// for an analysis of forms.
void add_words(Study& study, const Probe* probe, Spelling spelling);

/// As in "hsic for tabby cat".
[[nodiscard]] std::string title_of(const std::string& method, const Target& target);

}  // namespace incompat::detail

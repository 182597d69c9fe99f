/// A study's findings in words, for the terminal, the page and report.json alike.
#pragma once

#include "study/study.hpp"

namespace incompat::detail {

/// Fills in the result's text: its setting, its notices, and each pair's finding. `probe` is null for an analysis of
/// forms.
void add_words(Study& study, const Probe* probe, Spelling spelling);

/// As in "hsic for tabby cat".
[[nodiscard]] std::string title_of(const std::string& method, const Target& target);

}  // namespace incompat::detail

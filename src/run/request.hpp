/// The edge of a run: here the user's texts are parsed, once, and whatever would fail on every input is refused.
#pragma once

#include "incompat/study/options.hpp"
#include "study/request.hpp"

namespace incompat::detail {

[[nodiscard]] Request parse_request(const ReportOptions& options);

/// The part that an analysis of forms needs too. `methods` are those that are run, beside the given attributions.
[[nodiscard]] Aims parse_aims(const AnalysisOptions& options, const std::vector<std::string>& metrics,
                              std::vector<std::string> methods);
[[nodiscard]] std::vector<GivenMap> parse_maps(const AnalysisOptions& options);

}  // namespace incompat::detail

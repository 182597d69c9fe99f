/// The edge of a run: here the user's texts are parsed, once, and whatever would fail on every input is refused.
#pragma once

#include "incompat/study/options.hpp"
#include "study/request.hpp"

namespace incompat::detail {

/// Options in which nothing is left to a default that depends on the others, or on the folder.
struct SettledOptions {
  ReportOptions options;  ///< its `search` is empty only in a folder of a release that had none
  std::vector<Notice> notices{};
};

[[nodiscard]] SettledOptions settled(ReportOptions options);

[[nodiscard]] Request parse_request(const SettledOptions& settled);

/// What a study will know things by.
struct Names {
  std::vector<std::string> metrics{};
  std::vector<std::string> methods{};  ///< those that are run, beside the given attributions
  std::vector<std::string> scores{};
};

/// The part that an analysis of forms needs too.
[[nodiscard]] Aims parse_aims(const AnalysisOptions& options, Names names);
[[nodiscard]] std::vector<GivenMap> parse_maps(const AnalysisOptions& options);

}  // namespace incompat::detail

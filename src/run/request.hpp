/// Parses the texts in a report's options, once, and refuses whatever would fail on every input.
#pragma once

#include "incompat/study/options.hpp"
#include "study/request.hpp"

namespace incompat::detail {

/// Fills in the defaults that depend on other options, and drops each "none" from the lists of names.
[[nodiscard]] ReportOptions settled(ReportOptions options);

/// Takes options that `settled` has returned.
[[nodiscard]] Request parse_request(const ReportOptions& options);

/// The names of a study's metrics, methods and scores.
struct Names {
  std::vector<std::string> metrics{};
  std::vector<std::string> methods{};  ///< without the given attributions
  std::vector<std::string> scores{};
};

/// These parse the options that `analyze` shares with `report`.
[[nodiscard]] Aims parse_aims(const AnalysisOptions& options, Names names);
[[nodiscard]] std::vector<GivenMap> parse_maps(const AnalysisOptions& options);

}  // namespace incompat::detail

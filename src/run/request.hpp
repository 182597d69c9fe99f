/// Parses the texts in a report's options, once, and refuses whatever would fail on every input.
#pragma once

#include "archive/identity.hpp"
#include "incompat/study/options.hpp"
#include "study/request.hpp"

namespace incompat::detail {

/// Fills in the defaults that depend on other options, and drops each "none" from the lists of names.
[[nodiscard]] ReportOptions settled(ReportOptions options, const ModelInfo& model);

/// Takes options that `settled` has returned.
[[nodiscard]] Request parse_request(const ReportOptions& options, const ModelInfo& model);

/// Takes out of the request the defaults that came after a folder was begun, so that all its inputs are studied alike.
/// Returns a notice of any that it took out.
[[nodiscard]] std::vector<Notice> keep_earlier_defaults(const Identity& begun, Request& request);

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

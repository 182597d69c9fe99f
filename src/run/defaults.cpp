// The defaults that depend on the other options.
#include "run/request.hpp"
#include "support/options.hpp"

namespace incompat::detail {

SettledOptions settled(ReportOptions options) {
  const bool takes_default_scores =
      options.compare && options.scores.empty() && options.metrics == ReportOptions().metrics;
  for (std::vector<std::string>* names : {&options.metrics, &options.scores}) std::erase(*names, kNoName);
  if (options.methods) std::erase(*options.methods, kNoName);
  if (takes_default_scores) {
    options.scores = {"deletion_auc", "insertion_auc", "deletion_correlation", "insertion_correlation"};
  }
  options.search = options.compare ? options.search.value_or(Search{}) : Search{.passes = 0};
  options.probe.spelling = options.spelling;
  return {options, options.notices};
}

}  // namespace incompat::detail

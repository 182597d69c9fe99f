// The defaults that depend on the other options, or on the folder.
#include "archive/manifest.hpp"
#include "run/request.hpp"
#include "support/options.hpp"

namespace incompat::detail {
namespace {

/// Whether the run will go on in a folder of a release that had no search and no default scores.
bool resumes_older_folder(const ReportOptions& options) {
  if (options.folder.empty() || options.overwrite) return false;
  try {
    const std::optional<Manifest> earlier = read_manifest(Store(options.folder));
    return earlier && earlier->identity.has_model() && earlier->identity.predates_search();
  } catch (const InvalidInput&) {
    return false;  // the run will refuse the folder in its turn, with the cause
  }
}

}  // namespace

SettledOptions settled(ReportOptions options) {
  const bool takes_default_scores =
      options.compare && options.scores.empty() && options.metrics == ReportOptions().metrics;
  for (std::vector<std::string>* names : {&options.metrics, &options.scores}) std::erase(*names, kNoName);
  if (options.methods) std::erase(*options.methods, kNoName);
  options.probe.spelling = options.spelling;

  if (!resumes_older_folder(options)) {
    if (takes_default_scores) {
      options.scores = {"deletion_auc", "insertion_auc", "deletion_correlation", "insertion_correlation"};
    }
    options.search = options.compare ? options.search.value_or(Search{}) : Search{.passes = 0};
    return {options, options.notices};
  }
  std::vector<Notice> notices = options.notices;
  if (takes_default_scores || (options.compare && !options.search && !options.scores.empty())) {
    notices.push_back(
        {.text = phrase("{} was made by an earlier release, so it keeps its defaults: [[search=0]], and no "
                        "scores unless they are named. Pass [[overwrite]] to start again with today's.",
                        options.folder.string())
                     .text(options.spelling)});
  }
  if (options.search && !options.search->exact && options.search->passes == 0) options.search.reset();
  return {std::move(options), std::move(notices)};
}

}  // namespace incompat::detail

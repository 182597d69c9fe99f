// The finding on the least set: which scores to report, or why there is no such set.
#include "render/findings.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

std::string names_in(const std::vector<Cover>& set) {
  std::vector<std::string> names;
  for (const Cover& cover : set) names.push_back(cover.score);
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::string sentence_for(const LeastSet& set) {
  if (set.methods == 0) return "There is no least set, since no method was scored.";
  if (set.methods < kLeastMethodsForSet || set.inputs < kLeastInputsForSet) {
    return fmt::format(
        "There is no least set: it needs at least {} methods and {} inputs, and the report has {} and {}.",
        kLeastMethodsForSet, kLeastInputsForSet, set.methods, set.inputs);
  }
  if (set.scores.empty()) {
    return fmt::format("There is no least set: no score has values for {} methods on {} inputs.", kLeastMethodsForSet,
                       kLeastInputsForSet);
  }
  std::set<std::string> all{set.scores[0].score};
  for (const Redundancy& found : set.evidence) all.insert(found.score);
  std::string text =
      set.scores.size() == all.size()
          ? fmt::format("No score is shown to make another redundant, so report all {}.", all.size())
          : fmt::format("Report {} of the {} scores: {}.", set.scores.size(), all.size(), names_in(set.scores));
  if (set.by_agreement.size() < set.scores.size()) {
    text += fmt::format(" To order these {} methods alone, {} would do: {}.", set.methods, set.by_agreement.size(),
                        names_in(set.by_agreement));
  }
  if (!set.without_best.empty())
    text += fmt::format(" Judged on agreement alone, having no best: {}.", fmt::join(set.without_best, ", "));
  if (!set.left_out.empty()) text += fmt::format(" Left out, with too few values: {}.", fmt::join(set.left_out, ", "));
  return text;
}

}  // namespace incompat::detail

#include "study/outputs_read.hpp"

#include <algorithm>

#include "incompat/metrics/registry.hpp"

namespace incompat::detail {

std::string output_of_run(const Target& target) {
  std::string output = target.output;
  std::ranges::replace(output, '_', ' ');
  return output;
}

std::string output_read_by(const ScoreResult& score, const Target& target) {
  const auto option = score.settings.find("output");
  if (option == score.settings.end()) {
    constexpr std::array kWithoutModel{Family::kOther, Family::kLocalisation, Family::kComplexity};
    return std::ranges::count(kWithoutModel, score.family) > 0 ? "" : output_of_run(target);
  }
  if (option->second == "class") return "predicted class";
  if (option->second == "auto" || !target.probability) return output_of_run(target);
  if (option->second == "probability") return "probability";
  // The word "logit" asks for whatever the model returns, and a result does not record what that is.
  return target.output == "logit" ? "logit" : "model's own output";
}

std::vector<ScoreResult> scores_of(const InputResult& result) {
  if (!result.methods.empty()) return result.scores;
  static const Registry built_in;
  std::vector<ScoreResult> scores;
  for (const Ceiling& ceiling : result.ceilings) {
    try {
      const ScoreChoice choice = built_in.score(ceiling.score);
      scores.push_back({.name = ceiling.score, .settings = choice.options.settings(), .family = choice.entry->family});
    } catch (const InvalidInput&) {
      scores.push_back({.name = ceiling.score});
    }
  }
  return scores;
}

}  // namespace incompat::detail

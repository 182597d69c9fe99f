// A pair's finding in words, for the terminal and the page alike.
#include "study/case.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

std::string short_number(double value) {
  return std::abs(value) < 0.0005 ? fmt::format("{:.1g}", value) : fmt::format("{:.3f}", value);
}

std::string with_interval(const std::optional<Estimate>& estimate, double plain) {
  if (!estimate) return short_number(plain);
  return fmt::format("{} (95%: {} to {})", short_number(estimate->value), short_number(estimate->low),
                     short_number(estimate->high));
}

std::string cost_of(const std::string& fitted, const std::string& other, double kept) {
  if (kept < 0) return fmt::format("The best attribution for {} does worse on {} than all zeros.", fitted, other);
  return fmt::format("The best attribution for {} keeps {:.0f}% of the gain on {}.", fitted, 100 * kept, other);
}

std::string settings_text(const MetricCase& metric) {
  std::vector<std::string> parts;
  const auto used = [&](const char* name) {
    return metric.settings.contains(name) && metric.settings.at(name) != "off";
  };
  for (const auto& [name, value] : metric.settings) {
    const bool replaced = (name == "p" && (used("k") || used("patch"))) || name == "fraction";
    const bool said_elsewhere =
        name == "samples" || name == "matrix" || name == "sampler" || (name == "seed" && value == "0");
    if (value != "off" && !replaced && !said_elsewhere) parts.push_back(fmt::format("{}={}", name, value));
  }
  parts.push_back(metric.form.draws() == 0 ? "exact" : fmt::format("{} draws", metric.form.draws()));
  return fmt::format("{} ({})", metric.name, fmt::join(parts, ", "));
}

}  // namespace

std::string sentence_for(const Case& study, const PairCase& pair) {
  const Finding& finding = pair.finding;
  const std::array names{study.metrics[pair.first].name, study.metrics[pair.second].name};
  const std::string size = fmt::format(
      "Relative index {}, pattern index {}.{}", with_interval(finding.relative_index, finding.plain.relative_index),
      with_interval(finding.pattern_index, finding.plain.pattern_index),
      finding.plain.converged ? "" : " The solver did not converge, so these are upper bounds.");
  if (finding.underdetermined || (finding.verdict == Verdict::kTooFewDraws && !finding.index)) {
    return "There are too few draws for so many features: an attribution can fit their noise, so the index says "
           "nothing. Draw at least five for each feature.";
  }
  if (finding.verdict == Verdict::kTooFewDraws) {
    return fmt::format("The draws neither show a conflict that matters nor rule one out. {}", size);
  }
  if (finding.verdict == Verdict::kNoneDetected) {
    return finding.index ? fmt::format("As far as the draws can tell, one attribution is best for both. {}", size)
                         : "One attribution is best for both.";
  }
  if (finding.verdict == Verdict::kNegligible) return fmt::format("One attribution is nearly best for both. {}", size);
  std::string text;
  for (const int which : {0, 1}) {
    if (const auto kept = finding.gain_kept.at(which))
      text += cost_of(names.at(which), names.at(1 - which), *kept) + " ";
  }
  return (text.empty() ? "No attribution is best for both. " : text) + size;
}

std::string settings_behind(const Case& study, const PairCase& pair) {
  return fmt::format("{}; {}; {}", study.setting, settings_text(study.metrics[pair.first]),
                     settings_text(study.metrics[pair.second]));
}

}  // namespace incompat::detail

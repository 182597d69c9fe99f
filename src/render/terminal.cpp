#include "render/terminal.hpp"

#include "render/columns.hpp"
#include "render/least_set.hpp"
#include "render/metrics_text.hpp"
#include "render/paper.hpp"
#include "render/tradeoffs.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr std::size_t kMostFailuresListed = 10;

std::string heading_of(const InputResult& result) {
  if (!result.subject) return fmt::format("{} forms on {}\n", result.metrics.size(), printable(result.setting));
  const Target& target = result.subject->target;
  const std::string_view kind = target.output == "value" ? "output" : "class";
  std::string text =
      fmt::format("{}: {} {}", printable(result.name), target.box.empty() ? kind : "detection", target.index);
  if (!target.label.empty()) text += fmt::format(" ({})", printable(target.label));
  if (target.probability) text += fmt::format(", probability {:.2f}", *target.probability);
  const Index inert = result.subject->inert_features;
  return fmt::format("{}\n{}{}; {} forward passes\n", text, printable(result.setting),
                     inert > 0 ? fmt::format("; {} features equal the baseline", inert) : "", result.forward_passes);
}

/// For a report that only scores attributions.
std::string scores_of(const InputResult& result) {
  TableRows rows{{"attribution", "metric", "score", "at its best multiple", ""}};
  for (const MethodResult& method : result.methods) {
    for (const MethodScore& score : method.scores) {
      rows.push_back({method.name, score.name, number(score.value), number(score.best), score.undefined});
    }
  }
  return "\n" + table(rows, 2);
}

std::string cell_of(const Ranking& ranking, const std::string& method) {
  const auto place = std::ranges::find(ranking.places, method, &Place::name);
  if (place == ranking.places.end()) return "- ";
  if (place->no_signal) return "no signal ";
  return number(place->score) + (place->no_better_than_control.value_or(false) ? "*" : " ");
}

std::string winner_of(const Winner& winner) {
  if (winner.noise_left_out) {
    return wrapped(
        fmt::format(
            "With your weights, {} leads. The error leaves out the methods' own noise, so there is no clear winner.",
            winner.name),
        2);
  }
  return fmt::format("  With your weights, {} is best{}.\n", printable(winner.name),
                     winner.clear ? "" : ", but within the error of the next");
}

std::string metric_table_of(const InputResult& result) {
  if (result.methods.empty()) return "";
  if (result.takeaways.empty() && result.ceilings.empty()) return scores_of(result);
  // The others stand in the table of the ceilings.
  std::vector<Ranking> rankings = result.rankings;
  std::erase_if(rankings, [&](const Ranking& ranking) {
    const auto ceiling = std::ranges::find(result.ceilings, ranking.metric, &Ceiling::score);
    return result.takeaways.empty() && ceiling != result.ceilings.end() && ceiling->has_signal;
  });
  if (rankings.empty()) return "";
  TableRows rows{{""}};
  for (const Ranking& ranking : rankings) {
    rows[0].push_back(ranking.metric + (ranking.higher_is_better ? " ↑" : " ↓"));
  }
  for (const MethodResult& method : result.methods) {
    rows.push_back({method.name});
    for (const Ranking& ranking : rankings) rows.back().push_back(cell_of(ranking, method.name));
  }
  std::string text = "\nMethods, each at its best multiple (* is no better than a control)\n" + table(rows);
  for (const Ranking& ranking : rankings) {
    if (ranking.as_given)
      text += fmt::format("  On {} they are as given, since every best multiple would meet it.\n",
                          printable(ranking.metric));
  }
  if (result.winner) text += winner_of(*result.winner);
  return text;
}

std::string notices_under(std::string_view heading, const std::vector<Notice>& notices) {
  std::string text = notices.empty() ? "" : fmt::format("\n{}\n", heading);
  for (const Notice& notice : notices) text += wrapped(notice.line(), 2);
  return text;
}

std::string mean_with_interval(const Statistics& statistics) {
  return fmt::format("{} ({} to {})", number(statistics.mean), number(statistics.low), number(statistics.high));
}

std::string level_shares_of(const Summary& summary) {
  TableRows rows;
  for (const PairSummary& pair : summary.pairs) {
    if (pair.level_share.mean) rows.push_back({pair.first, pair.second, fmt::format("{:.2f}", *pair.level_share.mean)});
  }
  return rows.empty() ? ""
                      : "\nMean level share of the conflicts: the part that is only about the attribution's total\n" +
                            table(rows, 2);
}

std::string joint_shares_of(const Summary& summary) {
  TableRows rows;
  for (const PairSummary& pair : summary.pairs) {
    if (pair.joint_share.mean) rows.push_back({pair.first, pair.second, mean_with_interval(pair.joint_share)});
  }
  if (rows.empty()) return "";
  return "\nMean joint share (95%): the most of the two gains that one attribution keeps\n" + table(rows, 2);
}

std::string pairs_of(const Summary& summary) {
  if (summary.pairs.empty()) return "";
  TableRows rows{{"", "", "mean relative index (95%)", "median", "conflicts"}};
  for (const PairSummary& pair : summary.pairs) {
    const auto conflicts = pair.verdicts.find(Verdict::kConflict);
    rows.push_back({pair.first, pair.second, mean_with_interval(pair.relative_index),
                    number(pair.relative_index.median),
                    std::to_string(conflicts == pair.verdicts.end() ? 0 : conflicts->second)});
  }
  return kMetricsHeading + table(rows, 2) + joint_shares_of(summary) + level_shares_of(summary);
}

std::string metric_table_of(const Summary& summary) {
  if (summary.methods.empty()) return "";
  TableRows rows{{"", "", "mean (95%)", "wins"}};
  for (const MethodSummary& place : summary.methods) {
    rows.push_back({place.rank == 1 ? place.metric : "",
                    place.name + (place.no_better_than_control.value_or(false) ? " *" : ""),
                    mean_with_interval(place.score), std::to_string(place.wins)});
  }
  return "\nMethods, best first. A form's score is at the best multiple, as a share of an all-zero map's.\n" +
         table(rows, 2) + "  * is no better than a control\n";
}

}  // namespace

std::string text_of(const WarningSummary& warning) {
  const std::string others = warning.inputs > 1 ? fmt::format(" and {} more", warning.inputs - 1) : "";
  return fmt::format("On {}{}: {}", warning.first_input, others, warning.text);
}

std::string input_text(const InputResult& result) {
  return heading_of(result) + tradeoffs_text(result) + metrics_text(result) + metric_table_of(result) +
         notices_under("Notices", result.notices);
}

std::string data_set_text(Index inputs, const Summary& summary, const InputResult& first) {
  std::string warnings = summary.warnings.empty() ? "" : "\nWarnings\n";
  for (const WarningSummary& warning : summary.warnings) warnings += wrapped(text_of(warning), 2);
  return fmt::format("{} inputs\n", inputs) + paper_text(summary) + least_set_text(summary) + tradeoffs_text(summary) +
         pairs_of(summary) + metric_table_of(summary) + warnings +
         notices_under("Notices on the first input", first.notices);
}

std::string run_text(const std::vector<Notice>& notices, const std::vector<Failure>& failures) {
  std::string text = notices_under("Notices on the run", notices);
  if (!failures.empty()) text += fmt::format("\n{} failed\n", failures.size());
  for (std::size_t i = 0; i < std::min(kMostFailuresListed, failures.size()); ++i) {
    const auto& [name, error] = failures[i];
    const bool names_it = error.find(name) != std::string::npos;
    text += wrapped(names_it ? error : fmt::format("{}: {}", name, error), 2);
  }
  return text;
}

}  // namespace incompat::detail

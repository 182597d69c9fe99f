// What a sceptical reader asks of a best: whether its score has room, which resolution it needs, and whether it holds
// under another baseline.
#include "render/findings.hpp"
#include "render/numbers.hpp"

namespace incompat::detail {
namespace {

constexpr const char* kShareLegend =
    "A share is 0 at the floor, the mean of random orders, and 1 at the best. The joint share is the largest mean of "
    "its shares that one attribution has.";
constexpr const char* kShareLegendOfDataSet =
    "A share is 0 at the mean floor, that of random orders, and 1 at the mean best. The joint share is the mean of the "
    "shares that the inputs' joint bests have.";

std::string note_without_room(const CeilingSummary& score, Index inputs) {
  const std::string_view mean = inputs > 1 ? "mean " : "";
  return fmt::format(
      "{} has no room: its {}best{}, {}, is too near its {}floor, {}. So it has no shares, and enters no conflict.",
      score.score, mean, was_searched(score.certainties) ? " found" : "", three_digits(score.best.mean.value_or(0)),
      mean, three_digits(score.floor.mean.value_or(0)));
}

/// The shares of one score, or of several together, at each resolution.
struct ResolutionRow {
  std::string name;
  const std::vector<ResolutionSummary>* resolutions;
  bool is_joint;
};

std::vector<ResolutionRow> resolution_rows(const Summary& summary, std::optional<std::size_t> lead_pair) {
  std::vector<ResolutionRow> rows;
  const auto has_levels = [](const auto& one) { return one.resolutions.size() > 1; };
  // One pair speaks for the rest, which report.json has.
  auto pair = summary.tradeoffs.begin() + static_cast<Index>(lead_pair.value_or(0));
  if (!lead_pair || !has_levels(*pair)) pair = std::ranges::find_if(summary.tradeoffs, has_levels);
  if (pair != summary.tradeoffs.end()) rows.push_back({title_for(pair->scores), &pair->resolutions, true});
  for (const CeilingSummary& score : summary.ceilings) {
    if (has_levels(score) && lack_of(score).empty()) rows.push_back({score.score, &score.resolutions, false});
  }
  return rows;
}

std::string name_of(const ResolutionSummary& resolution, bool is_finest, const InputResult& first) {
  if (!is_finest)
    return resolution.grid.empty() ? counted(resolution.cells, "group")
                                   : fmt::format("{}", fmt::join(resolution.grid, "×"));
  if (first.setting.starts_with(fmt::format("{} pixels", resolution.cells > 0 ? resolution.cells : first.features)))
    return "pixels";
  return resolution.cells > 0 ? counted(resolution.cells, "feature") : "single features";
}

/// How a joint best compares with the best method under the other baseline, from the worst news to the best.
enum class Hold : std::uint8_t { kExploits, kTrails, kLevel, kLeads };

/// A best that falls behind by less than this share of its score's range is not said to have exploited the baseline.
constexpr double kLeastExploit = 0.05;

/// A lead counts if its whole interval is beyond what is negligible. Only a best that led under the run's baseline can
/// have exploited it, since a joint best may give up one score for another.
Hold hold_of(const RescoredSummary& best, const CeilingSummary& score, double negligible) {
  const double range = std::abs(score.best.mean.value_or(0) - score.floor.mean.value_or(0));
  const double mean = best.other_lead.mean.value_or(0);
  if (best.other_lead.low.value_or(mean) > negligible * range) return Hold::kLeads;
  if (best.other_lead.high.value_or(mean) >= -negligible * range) return Hold::kLevel;
  const bool led = lack_of(score).empty() && best.own_lead.mean > negligible * range;
  return led && mean < -kLeastExploit * range ? Hold::kExploits : Hold::kTrails;
}

constexpr std::array kHoldInTable{"exploits", "trails", "level", "leads"};
constexpr std::array kHoldInWords{"falls behind a method on {}, so it has exploited the run's baseline there",
                                  "trails a method on {}, but only a little, or where it had no lead before either",
                                  "is not clearly ahead of the best method on {}, nor behind it",
                                  "still leads the methods on {}"};

/// A best that was rescored, and the scores that it was sought for.
struct SoughtBest {
  std::vector<std::string> scores;
  bool searched;
};

/// The pair that leads comes first.
std::vector<SoughtBest> bests_in(const Summary& summary, std::optional<std::size_t> lead_pair) {
  const auto is_searched = [&](const std::string& score) {
    const auto ceiling = std::ranges::find(summary.ceilings, score, &CeilingSummary::score);
    return ceiling != summary.ceilings.end() && was_searched(ceiling->certainties);
  };
  std::vector<SoughtBest> bests;
  const auto add = [&](const TradeoffSummary& one) {
    bests.push_back({one.scores, was_searched(one.certainties) || std::ranges::any_of(one.scores, is_searched)});
  };
  std::ranges::for_each(summary.tradeoffs, add);
  if (lead_pair) {
    const auto lead = bests.begin() + static_cast<Index>(*lead_pair);
    std::rotate(bests.begin(), lead, lead + 1);
  }
  if (summary.all_scores) add(*summary.all_scores);
  for (const CeilingSummary& score : summary.ceilings) bests.push_back({{score.score}, is_searched(score.score)});
  return bests;
}

std::string mean_cell(const Statistics& values) { return values.mean ? three_digits(*values.mean) : "-"; }

}  // namespace

void add_score_notes(const Summary& summary, Index inputs, Findings& findings) {
  if (summary.ceilings.empty()) return;
  NameGroups notes;
  bool searched = std::ranges::any_of(findings.tradeoffs, &TradeoffStatement::searched);
  for (const CeilingSummary& score : summary.ceilings) {
    searched = searched || was_searched(score.certainties);
    if (score.without_signal == score.floor.count) {
      notes.add("No best is clear of the floor on {}, so there are no shares.", score.score);
    } else if (!score.has_room) {
      findings.score_notes.push_back(note_without_room(score, inputs));
    } else if (const Index lacking = score.without_room + score.without_signal; lacking > 0) {
      notes.add(
          fmt::format("On {{}}, {} of {} inputs have no room or no signal. They count in the means.", lacking, inputs),
          score.score);
    }
    if (score.floor.count > 0 && score.floor.count < inputs) {
      notes.add(fmt::format("The floor, the best and the shares of {{}} are over {} of {} inputs.", score.floor.count,
                            inputs),
                score.score);
    }
  }
  for (const auto& [note, scores] : notes.groups)
    findings.score_notes.push_back(fmt::format(fmt::runtime(note), scores_named(scores)));
  findings.share_legend = inputs > 1 ? kShareLegendOfDataSet : kShareLegend;
  if (searched) findings.share_legend += fmt::format(" {}", kFoundLegend);
}

void add_resolutions(const Summary& summary, const InputResult& first, Findings& findings) {
  const std::vector<ResolutionRow> rows = resolution_rows(summary, findings.lead_pair);
  if (rows.empty()) return;
  const auto named = [&](const ResolutionRow& row, const ResolutionSummary& one) {
    return name_of(one, &one == &row.resolutions->back(), first);
  };
  // Scores that read the model in different ways have searches of their own, whose resolutions may differ.
  std::set<std::tuple<bool, Index, std::string>> levels;
  for (const ResolutionRow& row : rows) {
    for (const ResolutionSummary& one : *row.resolutions)
      levels.emplace(&one == &row.resolutions->back(), one.cells, named(row, one));
  }
  TableStatement& table = findings.resolutions = {.title = "The share found at each resolution", .rows = {{"on"}}};
  for (const auto& [is_finest, cells, name] : levels) table.rows[0].push_back(name);
  for (const ResolutionRow& row : rows) {
    std::vector<std::string> cells(table.rows[0].size(), "-");
    cells[0] = row.name;
    for (const ResolutionSummary& one : *row.resolutions) {
      const bool has_fewer = one.share.count < row.resolutions->back().share.count;
      cells[std::ranges::find(table.rows[0], named(row, one)) - table.rows[0].begin()] =
          two_decimals(one.share.mean.value_or(0)) + (has_fewer ? " on " + counted(one.share.count, "input") : "");
    }
    table.rows.push_back(std::move(cells));
  }
  const ResolutionRow& lead = rows[0];
  const ResolutionSummary& coarsest = lead.resolutions->front();
  const ResolutionSummary& finest = lead.resolutions->back();
  table.text = fmt::format(
      "On {}, the search found a {}share of {} with {}{} and {} with {}, so hold a coarse map against its own "
      "resolution.",
      lead.name, lead.is_joint ? "joint " : "", with_interval(coarsest.share, two_decimals), named(lead, coarsest),
      coarsest.grid.empty() ? "" : " cells", with_interval(finest.share, two_decimals), named(lead, finest));
}

void add_other_baseline(const Summary& summary, double negligible, Findings& findings) {
  if (summary.other_baseline.empty()) return;
  const std::string& baseline = summary.other_baseline[0].other_baseline;
  TableStatement table{.title = "Under another baseline: " + baseline,
                       .rows = {{"best for", "score", "before", "there", "best method", "verdict"}},
                       .labels = 2};
  // Many scores have dozens of bests, so the table shows the first few, and the sentence counts the rest.
  constexpr Index kMostShown = 6;
  Index exploiting = 0;
  Index bests = 0;
  for (const SoughtBest& best : bests_in(summary, findings.lead_pair)) {
    std::map<Hold, std::vector<std::string>> holds;
    Index inputs = 0;
    for (const RescoredSummary& one : summary.other_baseline) {
      const bool is_own_score = std::ranges::count(best.scores, one.score) > 0;
      if (one.name != name_of_best(best.scores) || !is_own_score || one.other_baseline != baseline) continue;
      const CeilingSummary& range = *std::ranges::find(summary.ceilings, one.score, &CeilingSummary::score);
      const Hold hold = hold_of(one, range, negligible);
      const bool is_compared = one.rival.count > 0;
      if (bests < kMostShown)
        table.rows.push_back({inputs == 0 ? title_for(best.scores) : "", one.score, mean_cell(one.own),
                              mean_cell(one.other), mean_cell(one.rival),
                              is_compared ? kHoldInTable.at(static_cast<std::size_t>(hold)) : "-"});
      if (is_compared) holds[hold].push_back(one.score + (one.rival_name.empty() ? "" : " (" + one.rival_name + ")"));
      inputs = one.own.count;
    }
    bests += inputs > 0 ? 1 : 0;
    if (!table.text.empty() && holds.contains(Hold::kExploits)) ++exploiting;
    if (inputs == 0 || !table.text.empty()) continue;
    std::vector<std::string> claims;
    for (const auto& [hold, scores] : holds)
      claims.push_back(
          fmt::format(fmt::runtime(kHoldInWords.at(static_cast<std::size_t>(hold))), scores_named(scores)));
    if (claims.empty()) claims.emplace_back("has no method to be held against");
    table.text = fmt::format("Under {}, the {}best{} for {} {}.", baseline, best.scores.size() > 1 ? "joint " : "",
                             best.searched ? " found" : "", scores_named(best.scores), fmt::join(claims, ". It "));
    if (inputs > 1)
      table.text +=
          fmt::format(" On each of {} inputs it is held against the best of that input's leading methods.", inputs);
  }
  if (exploiting > 0) table.text += fmt::format(" Of the other bests, {} exploited the run's baseline.", exploiting);
  if (bests > kMostShown) table.text += fmt::format(" These are {} of the {} bests.", kMostShown, bests);
  if (table.rows.size() > 1) findings.other_baseline = std::move(table);
}

}  // namespace incompat::detail

#include "render/change_findings.hpp"

#include "render/numbers.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr std::size_t kMostChangesNamed = 3;
constexpr std::size_t kChangeTextWidth = 100;

std::string first_few_of(std::vector<std::string> names, const char* separator = ", ") {
  constexpr std::size_t kMost = 5;
  const std::size_t more = names.size() - std::min(names.size(), kMost);
  names.resize(names.size() - more);
  if (more > 0) names.push_back(fmt::format("and {} more", more));
  return fmt::format("{}", fmt::join(names, separator));
}

std::string subject_of_change(const RunChange& row) {
  const std::string scores = scores_named(row.scores);
  if (row.quantity == Quantity::kScore) return fmt::format("The score of {} on {}", row.method, scores);
  if (row.quantity == Quantity::kFloor) return "The floor of " + scores;
  if (row.quantity == Quantity::kShare)
    return fmt::format("The share of {} on {}{}", row.method, scores, row.found ? ", of the best found," : "");
  return fmt::format("The {}{} of {}", row.quantity == Quantity::kBest ? "best" : "joint share",
                     row.found ? " found" : "", scores);
}

/// With a single input nothing is clear, so the largest changes are named.
void add_clearest_changes(const RunChanges& found, Quantity quantity, std::vector<std::string>& sentences) {
  std::vector<const RunChange*> rows;
  for (const RunChange& row : found.changes) {
    if (row.quantity == quantity && (found.inputs == 1 ? row.change.value != 0 : row.change.is_clear()))
      rows.push_back(&row);
  }
  std::ranges::stable_sort(
      rows, {}, [&](const RunChange* row) { return found.inputs == 1 ? -std::abs(row->change.value) : row->change.p; });
  for (std::size_t i = 0; i < std::min(rows.size(), kMostChangesNamed); ++i) {
    const auto [label, first, second, change, inputs, p] = change_cells(*rows[i]);
    sentences.push_back(fmt::format(
        "{} {} from {} to {}: {}{}.", subject_of_change(*rows[i]), rows[i]->change.value > 0 ? "rises" : "falls", first,
        second, change, rows[i]->inputs == found.inputs ? "" : ", on " + counted(rows[i]->inputs, "input")));
  }
  if (rows.size() <= kMostChangesNamed || found.inputs == 1) return;
  std::string noun = word_for(quantity);
  std::ranges::replace(noun, '_', ' ');
  sentences.back() += fmt::format(" In all, {} change clearly.", counted(std::ssize(rows), noun));
}

std::vector<std::string> order_sentences(const RunChanges& found) {
  std::vector<std::string> sentences;
  std::vector<std::string> holding;
  std::vector<std::string> unclear;
  for (const MethodOrder& order : found.orders) {
    std::vector<std::string> reversed;
    for (const SwappedPair& swap : order.swaps) {
      if (swap.is_clear())
        reversed.push_back(fmt::format("{} overtakes {}", swap.ahead_in_second, swap.ahead_in_first));
    }
    if (order.swaps.empty()) {
      holding.push_back(order.score);
    } else if (reversed.empty()) {
      unclear.push_back(fmt::format("{} ({} of {})", order.score, order.swaps.size(), counted(order.pairs, "pair")));
    } else {
      sentences.push_back(fmt::format("On {}, the order clearly reverses in {} of {}: {}.", order.score,
                                      reversed.size(), counted(order.pairs, "pair"), first_few_of(reversed, "; ")));
    }
  }
  if (!holding.empty()) sentences.push_back(fmt::format("The methods' order holds on {}.", fmt::join(holding, ", ")));
  if (!unclear.empty()) {
    sentences.push_back(fmt::format("Methods change places{} on {}.", found.inputs == 1 ? "" : ", but none clearly,",
                                    fmt::join(unclear, ", ")));
  }
  return sentences;
}

std::string headline_of_changes(const RunChanges& found) {
  if (found.inputs == 1) return "One input gives no interval over inputs, so no change can be called clear";
  const Index tested = std::ranges::count_if(found.changes, [](const auto& row) { return !std::isnan(row.change.p); });
  if (tested == 0) return "No number has an interval over inputs, so no change can be called clear";
  const Index clear = std::ranges::count_if(found.changes, [](const auto& row) { return row.change.is_clear(); });
  const Index reversed =
      std::ranges::count_if(found.orders, [](const MethodOrder& order) { return word_for(order) == "reverses"; });
  const std::string numbers = clear == 0 ? fmt::format("no clear change in {}", counted(tested, "number"))
                                         : fmt::format("{} of {} {} clearly", clear, counted(tested, "number"),
                                                       clear == 1 ? "changes" : "change");
  return fmt::format("Over {}, {}{}{}", counted(found.inputs, "input"), clear == 0 ? "there is " : "", numbers,
                     reversed == 0 ? "" : ", and methods clearly change places on " + counted(reversed, "score"));
}

std::vector<std::string> warnings_on_pairing(const RunComparison& comparison) {
  std::vector<std::string> warnings;
  if (!comparison.other_targets.empty()) {
    warnings.push_back(fmt::format(
        "The runs explain different targets on {} of {} ({}). These are compared all the same. To compare like with "
        "like, give both runs the same targets.",
        comparison.other_targets.size(), counted(comparison.found.inputs, "input"),
        first_few_of(comparison.other_targets)));
  }
  if (!comparison.failed.empty()) {
    warnings.push_back(
        fmt::format("Left out, since one of the runs has no result: {}.", first_few_of(comparison.failed)));
  }
  if (comparison.unconfirmed > 0) {
    warnings.push_back(fmt::format(
        "The records cannot confirm that the inputs are the same: their hashes differ for {}, as they also do under "
        "another preprocessing, game or target. They are paired by name alone.",
        counted(comparison.unconfirmed, "input")));
  }
  return warnings;
}

std::vector<std::string> notes_on_runs(const RunComparison& comparison) {
  const RunChanges& found = comparison.found;
  std::vector<std::string> settings;
  for (const auto& [name, first, second] : comparison.settings)
    settings.push_back(first.empty() ? name : fmt::format("{} ({}, then {})", name, first, second));
  std::vector<std::string> notes{
      fmt::format("Each change is the second run ({}) less the first ({}).", comparison.names[1], comparison.names[0]),
      settings.empty() ? "No stored setting differs."
                       : fmt::format("These settings differ: {}.", fmt::join(settings, "; "))};
  for (std::size_t run = 0; run < 2; ++run) {
    for (const auto& [noun, names] :
         {std::pair{"methods", found.own_methods.at(run)}, std::pair{"scores", found.own_scores.at(run)}}) {
      if (names.empty()) continue;
      notes.push_back(fmt::format("Only the {} run has these {}: {}.", run == 0 ? "first" : "second", noun,
                                  fmt::join(names, ", ")));
    }
  }
  if (!found.without_shares.empty()) {
    notes.push_back(fmt::format("No shares are compared on {}, for want of a best, a signal or room in a run.",
                                fmt::join(found.without_shares, ", ")));
  }
  if (std::ranges::any_of(found.changes, &RunChange::found)) {
    notes.emplace_back(
        "A best that is marked found was searched for, and a better one may exist. A change in it, or in a share of "
        "it, may be the search's.");
  }
  if (found.inputs > 1) {
    notes.emplace_back(
        "Clear means p under 0.05 after Holm's correction: over all the numbers for a change, and over all pairs of "
        "methods on all scores for a reversal. The 95% intervals are not corrected.");
  }
  return notes;
}

std::string change_paragraph(const std::string& text, const std::string& first_indent) {
  std::string lines;
  std::string line = first_indent;
  bool has_word = false;
  for (const std::string& word : split(printable(text), ' ')) {
    if (has_word && line.size() + 1 + word.size() > kChangeTextWidth) {
      lines += std::exchange(line, first_indent + "  ") + '\n';
      has_word = false;
    }
    line += std::exchange(has_word, true) ? " " + word : word;
  }
  return lines + line + '\n';
}

}  // namespace

std::string word_for(Quantity quantity) {
  constexpr std::array kWords{"score", "share", "floor", "best", "joint_share"};
  return kWords.at(static_cast<std::size_t>(quantity));
}

std::string word_for(const MethodOrder& order) {
  if (order.swaps.empty()) return "holds";
  return std::ranges::any_of(order.swaps, &SwappedPair::is_clear) ? "reverses" : "unclear";
}

std::array<std::string, 6> change_cells(const RunChange& row) {
  const bool is_share = row.quantity == Quantity::kShare || row.quantity == Quantity::kJointShare;
  const NumberFormat format = is_share ? three_decimals : four_digits;
  std::string label = row.method.empty() ? word_for(row.quantity) : row.method;
  if (row.quantity == Quantity::kJointShare) label = scores_named(row.scores);
  if (row.found && row.method.empty()) label += " (found)";
  const PairedTest& change = row.change;
  const bool is_tested = !std::isnan(change.p);
  const auto interval = is_tested ? std::optional(Estimate{change.value, change.low, change.high}) : std::nullopt;
  const std::string p = change.p_holm < 0.001 ? "< 0.001" : three_decimals(change.p_holm);
  return {label,
          format(row.first),
          format(row.second),
          (change.value > 0 ? "+" : "") + with_interval(change.value, interval, three_digits),
          std::to_string(row.inputs),
          is_tested ? p : "-"};
}

ChangeFindings change_findings(const RunComparison& comparison) {
  ChangeFindings findings{.headline = headline_of_changes(comparison.found),
                          .orders = order_sentences(comparison.found),
                          .warnings = warnings_on_pairing(comparison),
                          .notes = notes_on_runs(comparison)};
  for (const Quantity quantity :
       {Quantity::kJointShare, Quantity::kShare, Quantity::kScore, Quantity::kBest, Quantity::kFloor}) {
    add_clearest_changes(comparison.found, quantity, findings.changes);
  }
  return findings;
}

std::string comparison_text(const RunComparison& comparison) {
  const ChangeFindings findings = change_findings(comparison);
  std::string text = change_paragraph(findings.headline + ".", "");
  for (const std::string& warning : findings.warnings) text += change_paragraph("Warning: " + warning, "");
  for (const auto* part : {&findings.orders, &findings.changes, &findings.notes}) {
    if (!part->empty()) text += '\n';
    for (const std::string& sentence : *part) text += change_paragraph(sentence, "  ");
  }
  return text;
}

}  // namespace incompat::detail

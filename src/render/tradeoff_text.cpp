// The terminal's first screen.
#include "render/columns.hpp"
#include "render/tradeoffs.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

using Point = std::array<double, 2>;

constexpr std::size_t kMostFrontierPoints = 7;

/// Of more pairs than this, only so many are told: those that conflict most.
constexpr std::size_t kMostPairsTold = 15;
constexpr std::size_t kToldOfMany = 6;

/// Tables of more scores than this are printed in parts.
constexpr std::size_t kScoresAtOnce = 5;

constexpr const char* kQuestion =
    "\nCan one attribution be best on both scores?\n"
    "  A share is 0 at the floor, the mean of random orders, and 1 at the best. The joint share is the\n"
    "  largest mean of its shares that one attribution has.\n";

std::string title_of(const std::vector<std::string>& scores) {
  return scores.size() == 2 ? fmt::format("{} and {}", scores[0], scores[1])
                            : fmt::format("All {} scores", scores.size());
}

std::string heading_of(const std::string& score, bool higher_is_better) {
  return score + (higher_is_better ? " ↑" : " ↓");
}

/// Without the sign that a value just under 0 would get.
std::string share_text(double share) { return fmt::format("{:.2f}", std::abs(share) < 0.005 ? 0 : share); }

std::string share_text(const Statistics& shares) {
  if (!shares.mean) return "-";
  return share_text(*shares.mean) + (shares.high ? " ± " + share_text(*shares.high - *shares.mean) : "");
}

std::string score_text(double score) { return fmt::format("{:.3g}", score); }

/// A few points of a frontier, its ends among them.
std::string frontier_table(const std::vector<std::string>& scores, const std::vector<Point>& points,
                           std::string (*text)(double)) {
  // Corners that lie closer together than the digits show are printed once.
  std::vector<std::array<std::string, 2>> distinct;
  for (const Point& point : points) {
    std::array cells{text(point[0]), text(point[1])};
    if (distinct.empty() || distinct.back() != cells) distinct.push_back(std::move(cells));
  }
  TableRows rows{{scores[0]}, {scores[1]}};
  const std::size_t shown = std::min(distinct.size(), kMostFrontierPoints);
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& cells = distinct[shown > 1 ? i * (distinct.size() - 1) / (shown - 1) : 0];
    for (const std::size_t which : {0, 1}) rows[which].push_back(cells.at(which));
  }
  return table(rows);
}

/// Returns the line that says what was left out.
template <class Pair, class JointShare>
std::string keep_the_gravest(std::vector<Pair>& pairs, const JointShare& joint_share) {
  if (pairs.size() <= kMostPairsTold) return "";
  const std::size_t count = pairs.size();
  std::ranges::stable_sort(pairs, {}, [&](const Pair& one) { return joint_share(one).value_or(HUGE_VAL); });
  pairs.resize(kToldOfMany);
  return fmt::format("  These are the {} of {} pairs with the least joint share. The page has them all.\n", kToldOfMany,
                     count);
}

std::string table_in_parts(const TableRows& rows) {
  std::string text;
  for (std::size_t first = 1; first < rows[0].size(); first += kScoresAtOnce) {
    TableRows part;
    for (const std::vector<std::string>& row : rows) {
      part.push_back({row[0]});
      for (std::size_t i = first; i < std::min(first + kScoresAtOnce, row.size()); ++i) part.back().push_back(row[i]);
    }
    text += (first > 1 ? "\n" : "") + table(part);
  }
  return text;
}

std::string findings_of(const InputResult& result) {
  std::vector<Tradeoff> all = result.tradeoffs;
  std::erase_if(all, [](const Tradeoff& one) { return one.verdict == Outcome::kNoFrontier; });
  const std::string left_out = keep_the_gravest(all, [](const Tradeoff& one) { return one.joint_share; });
  if (result.all_scores) all.push_back(*result.all_scores);
  std::string text = all.empty() ? "" : kQuestion + left_out + "\n";
  for (const Tradeoff& one : all) {
    text +=
        fmt::format("  {}: {}\n{}", printable(title_of(one.scores)), to_string(one.verdict), wrapped(one.finding, 4));
  }
  return text;
}

std::string methods_of(const InputResult& result) {
  TableRows rows{{""}, {"best"}};
  std::vector<std::string> floors{"floor"};
  for (const Ceiling& ceiling : result.ceilings) {
    rows[0].push_back(heading_of(ceiling.score, ceiling.higher_is_better));
    rows[1].push_back(fmt::format("{} ({})", score_text(ceiling.best),
                                  ceiling.has_signal ? to_string(ceiling.certainty) : "no signal"));
    floors.push_back(score_text(ceiling.floor));
  }
  for (const MethodResult& method : result.methods) {
    std::vector<std::string>& row = rows.emplace_back(std::vector{method.name});
    for (const Ceiling& ceiling : result.ceilings) {
      const auto share = std::ranges::find(ceiling.shares, method.name, &NamedValue::name);
      if (share == ceiling.shares.end()) {
        row.emplace_back("-");
        continue;
      }
      row.push_back(fmt::format("{} {:>7}", score_text(std::lerp(ceiling.floor, ceiling.best, share->value)),
                                "(" + share_text(share->value) + ")"));
    }
  }
  rows.push_back(std::move(floors));
  return "\nMethods between floor and best: each score, and its share\n" + table_in_parts(rows);
}

std::string first_pair_of(const InputResult& result) {
  const auto pair = std::ranges::find_if(result.tradeoffs, [](const Tradeoff& one) { return !one.frontier.empty(); });
  if (pair == result.tradeoffs.end()) return "";
  std::string text = fmt::format("\nFrontier of {}\n{}", printable(title_of(pair->scores)),
                                 frontier_table(pair->scores, pair->frontier, score_text));
  if (pair->methods.empty()) return text;
  std::vector<MethodGap> gaps = pair->methods;
  std::ranges::stable_sort(gaps, {}, &MethodGap::own);
  std::vector<std::string> parts;
  for (const MethodGap& gap : gaps) parts.push_back(fmt::format("{} {}", gap.name, share_text(gap.own)));
  return text +
         wrapped(fmt::format("Of each method's gap to a mean share of 1, {} {} unavoidable. The rest is its own: {}.",
                             share_text(gaps[0].unavoidable), pair->certainty == Certainty::kFound ? "seems" : "is",
                             fmt::join(parts, ", ")),
                 2);
}

std::string findings_of(const Summary& summary) {
  std::vector<TradeoffSummary> all = summary.tradeoffs;
  if (all.size() > kMostPairsTold)
    std::erase_if(all, [](const TradeoffSummary& one) { return one.verdicts.contains(Outcome::kNoFrontier); });
  const std::string left_out = keep_the_gravest(all, [](const TradeoffSummary& one) { return one.joint_share.mean; });
  if (summary.all_scores) all.push_back(*summary.all_scores);
  std::string text = all.empty() ? "" : kQuestion + left_out + "\n";
  for (const TradeoffSummary& one : all)
    text += fmt::format("  {}\n{}", printable(title_of(one.scores)), wrapped(sentence_for(one), 4));
  return text;
}

std::string methods_of(const Summary& summary) {
  TableRows rows{{""}, {"mean best"}};
  std::vector<std::string> floors{"mean floor"};
  for (const CeilingSummary& ceiling : summary.ceilings) {
    rows[0].push_back(heading_of(ceiling.score, ceiling.higher_is_better));
    rows[1].push_back(score_text(ceiling.best.mean.value_or(0)));
    floors.push_back(score_text(ceiling.floor.mean.value_or(0)));
  }
  for (std::size_t column = 0; column < summary.ceilings.size(); ++column) {
    for (const ShareSummary& method : summary.ceilings[column].methods) {
      auto row = std::find_if(rows.begin() + 2, rows.end(), [&](const auto& cells) { return cells[0] == method.name; });
      if (row == rows.end()) row = rows.insert(row, std::vector<std::string>(floors.size(), "-"));
      row->front() = method.name;
      row->at(column + 1) = share_text(method.share);
    }
  }
  rows.push_back(std::move(floors));
  return "\nMethods between floor and best: mean shares, with 95% intervals\n" + table_in_parts(rows);
}

std::string first_pair_of(const Summary& summary) {
  const auto pair =
      std::ranges::find_if(summary.tradeoffs, [](const TradeoffSummary& one) { return !one.frontier.empty(); });
  if (pair == summary.tradeoffs.end()) return "";
  TableRows rows{{"", "unavoidable", "its own"}};
  for (const GapSummary& gap : pair->methods)
    rows.push_back({gap.name, share_text(gap.unavoidable), share_text(gap.own)});
  return fmt::format("\nMean frontier of {}, in shares\n{}", printable(title_of(pair->scores)),
                     frontier_table(pair->scores, pair->frontier, share_text)) +
         (pair->methods.empty() ? "" : "\nEach method's gap to a mean share of 1 on that pair\n" + table(rows));
}

}  // namespace

std::string tradeoffs_text(const InputResult& result) {
  return result.ceilings.empty() ? "" : findings_of(result) + methods_of(result) + first_pair_of(result);
}

std::string tradeoffs_text(const Summary& summary) {
  return findings_of(summary) + (summary.ceilings.empty() ? "" : methods_of(summary) + first_pair_of(summary));
}

}  // namespace incompat::detail

#include "page/comparison_page.hpp"

#include "archive/comparison.hpp"
#include "page/embedded.hpp"
#include "render/change_findings.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr const char* kComparisonStyle = R"(
h1 { font-size: 23px; }
.changes { width: 100%; min-width: 1080px; table-layout: fixed; }
.changes th, .changes td { padding: 0 8px; border-bottom: 1px solid var(--rule); text-align: right; }
.changes tr > :first-child { text-align: left; overflow-wrap: anywhere; }
.changes tbody th { font-weight: 400; }
.changes .clear > * { font-weight: 700; }
.changes svg { display: block; width: 240px; height: 26px; }
)";

using ChangeRows = std::vector<const RunChange*>;

std::string marked_up(const char* tag, const char* style, const std::vector<std::string>& texts) {
  std::string html;
  for (const std::string& text : texts)
    html += fmt::format(R"(<{0} class="{1}">{2}</{0}>)", tag, style, escape_markup(text));
  return html;
}

/// One row of a forest plot, whose axis runs from -reach to reach.
std::string change_picture(const PairedTest& change, double reach, const std::string& label) {
  const auto x = [&](double value) { return 120 + 112 * (reach > 0 ? value / reach : 0); };
  const char* colour = change.is_clear() ? "#b4450a" : "#55606e";
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 240 26" role="img" aria-label="{}"><path d="M120 0V26" stroke="#1c2430"/>)",
                  escape_markup(label));
  if (!std::isnan(change.low)) {
    svg += fmt::format(R"(<path d="M{:.1f} 13H{:.1f}" stroke="{}" stroke-width="2"/>)", x(change.low), x(change.high),
                       colour);
  }
  return svg + fmt::format(R"(<circle cx="{:.1f}" cy="13" r="4" stroke="{}" stroke-width="1.5" fill="{}"/></svg>)",
                           x(change.value), colour, change.is_clear() ? colour : "#fff");
}

std::string change_table(const std::string& heading, const ChangeRows& rows) {
  if (rows.empty()) return "";
  // Shares have a scale, on which a sliver must not look large.
  const bool are_shares = rows[0]->quantity == Quantity::kShare || rows[0]->quantity == Quantity::kJointShare;
  double reach = are_shares ? 0.05 : 0;
  for (const RunChange* row : rows) {
    for (const double end : {row->change.value, row->change.low, row->change.high})
      reach = std::fmax(reach, std::abs(end));
  }
  std::string html = fmt::format(
      R"(<div class="scroll"><table class="changes"><thead><tr><th>{0}</th><th style="width:256px;text-align:center">)"
      R"({1:.2g} to {2:+.2g}</th><th style="width:105px">first</th><th style="width:105px">second</th>)"
      R"(<th style="width:310px">change</th><th style="width:65px">inputs</th><th style="width:85px">Holm's p</th>)"
      "</tr></thead><tbody>",
      heading, 0 - reach, reach);
  for (const RunChange* row : rows) {
    const std::array<std::string, 6> cells = change_cells(*row);
    html += fmt::format(R"(<tr class="{}"><th scope="row">{}</th><td>{}</td>{}</tr>)",
                        row->change.is_clear() ? "clear" : "", escape_markup(cells[0]),
                        change_picture(row->change, reach, cells[3]),
                        marked_up("td", "", {cells.begin() + 1, cells.end()}));
  }
  return html + "</tbody></table></div><br>";
}

std::string change_sections(const RunChanges& found) {
  ChangeRows joint;
  std::vector<std::string> scores;
  std::map<std::string, std::array<ChangeRows, 2>> by_score;  // its shares, and its numbers in the score's own unit
  for (const RunChange& row : found.changes) {
    if (row.quantity == Quantity::kJointShare) {
      joint.push_back(&row);
      continue;
    }
    if (!by_score.contains(row.scores[0])) scores.push_back(row.scores[0]);
    by_score[row.scores[0]].at(row.quantity == Quantity::kShare ? 0 : 1).push_back(&row);
  }
  std::string html = joint.empty() ? "" : "<h2>Joint shares</h2>" + change_table("scores", joint);
  for (const std::string& score : scores) {
    const auto& [shares, values] = by_score[score];
    html += marked_up("h2", "", {score});
    if (const auto order = std::ranges::find(found.orders, score, &MethodOrder::score); order != found.orders.end()) {
      html += marked_up("p", "note",
                        {fmt::format("{} is better.", order->higher_is_better ? "Higher" : "Lower"),
                         fmt::format("First, from the best: {}", fmt::join(order->first, ", ")),
                         fmt::format("Second, from the best: {}", fmt::join(order->second, ", "))});
    }
    html += change_table(!shares.empty() && shares[0]->found ? "share of the best found" : "share", shares);
    html += change_table("score", values);
  }
  return html;
}

}  // namespace

std::string comparison_page(const RunComparison& comparison) {
  const ChangeFindings findings = change_findings(comparison);
  return fmt::format(
      R"(<!doctype html><html lang="en"><head><meta charset="utf-8">{})"
      R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">)"
      R"(<link rel="icon" href="data:,"><style>{}{}</style></head><body><main><div class="brand">incompat comparison</div>)"
      R"({}{}{}{}<p class="note">A dot is a change, and its line the 95% interval. A filled dot is a clear change.</p>)"
      "{}</main></body></html>\n",
      kComparisonTitle, embedded::page_css(), kComparisonStyle, marked_up("h1", "", {findings.headline}),
      marked_up("p", "warning", findings.warnings), marked_up("p", "", findings.orders),
      marked_up("p", "note", findings.notes), change_sections(comparison.found));
}

}  // namespace incompat::detail
